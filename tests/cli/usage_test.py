"""The command line itself: help, mistakes, the man page and completion."""

import json
import re
import subprocess

from harness import ROOT, HunchTest


class Usage(HunchTest):
    def flags_of(self, command):
        return re.findall(r"^  (--[a-z-]+)", self.hunch(command, "--help").stdout, re.MULTILINE)

    def test_every_command_and_flag_of_sample_is_documented(self):
        manual = (ROOT / "docs/commands.md").read_text()
        man_page = self.hunch("--man").stdout.replace("\\-", "-")
        commands = re.findall(r"^  ([a-z]+) ", self.hunch("--help").stdout, re.MULTILINE)
        self.assertIn("sample", commands)
        for command in commands:
            self.assertIn(f"`hunch {command}", manual)
            for flag in self.flags_of(command):
                self.assertIn(f"\\fB{flag}\\fR", man_page)
        for flag in self.flags_of("sample"):
            self.assertRegex(manual, rf"{flag}[ `]")

    def test_mistakes_exit_2_and_name_the_word(self):
        self.write("m.hunch", "x ~ normal(0, 1)\n")
        for words, said in [
            ("smaple m.hunch", "did you mean 'sample'"),
            ("sample", "needs MODEL"),
            ("sample m.hunch data.csv", "'data.csv'"),
            ("sample m.hunch --chians 2", "did you mean '--chains'"),
            ("sample m.hunch --draws 0", "'0'"),
            ("sample m.hunch --draws", "needs N"),
            ("sample m.hunch --interval 95", "between 0 and 1"),
            ("sample m.hunch --method nut", "nuts"),
            ("sample m.hunch --save z", "'z'"),
            ("sample m.hunch --chains 1e9", "limit"),
            ("sample --resume fit --data d.csv", "saved with the run"),
            ("summary fit --draws 1", "does not take --draws"),
        ]:
            with self.subTest(words):
                done = self.hunch(*words.split(), status=2)
                self.assertIn(said, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_bash_completes_commands_flags_and_methods(self):
        script = self.hunch("--completion").stdout
        for line, offers in [("su", "summary"), ("sample --th", "--threads"), ("sample --method nu", "nuts")]:
            words = ["hunch", *line.split()]
            call = f"COMP_WORDS=({' '.join(words)}) COMP_CWORD={len(words) - 1}\n"
            call += f'_hunch hunch {words[-1]} {words[-2]}; echo "${{COMPREPLY[@]}}"'
            done = subprocess.run(["bash", "-c", script + call], capture_output=True, text=True, check=True)
            self.assertEqual(done.stdout.strip(), offers)

    def test_explain_as_json(self):
        plain, machine = (self.run_model("explain", "x ~ normal(0, 1)", *flags) for flags in ([], ["--json"]))
        self.assertEqual(json.loads(machine.stdout), {"explanation": plain.stdout})
