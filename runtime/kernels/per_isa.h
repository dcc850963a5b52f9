// What the files that are built once for each instruction set share. The build supplies ISA.
#ifndef HN_KERNELS_PER_ISA_H
#define HN_KERNELS_PER_ISA_H

#include "kernels/kernels.h"

#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)
#define PER_ISA(name) JOIN(name, ISA)

extern Kernel *const PER_ISA(hn_elementwise_kernels)[ELEMENTWISE_COUNT][8];
Kernel PER_ISA(hn_run_tape);

#endif
