// hunch.h from C++: handles in unique_ptr, errors as exceptions, and a chain stepped from the host's loop.
#include <hunch.h>

#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

template <typename Handle>
static auto own(Handle *handle, void (*release)(Handle *), const hunch_error &error) {
    if (!handle) throw std::runtime_error(error.message);
    return std::unique_ptr<Handle, void (*)(Handle *)>(handle, release);
}

int main() try {
    const std::string text = "data int heads = 7\n"
                             "bias ~ beta(1, 1)\n"
                             "heads ~ binomial(10, bias)\n";
    hunch_error error;
    auto model = own(hunch_model_compile("coin", text.data(), text.size(), nullptr, nullptr, &error),
                     hunch_model_free, error);
    auto chain = own(hunch_chain_new(model.get(), nullptr, &error), hunch_chain_free, error);
    const size_t bias = hunch_chain_layout(chain.get())->variables[0].first_column;
    const int draws = 10000;
    int above = 0;
    for (int i = 0; i < draws; i++) above += hunch_chain_step(chain.get())[bias] > 0.5;
    std::cout << "the coin favours heads with probability " << double(above) / draws << '\n';
} catch (const std::exception &failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
