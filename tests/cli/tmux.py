"""A shell in a tmux server of its own."""
import os
import subprocess

from viewing import need, wait_for


class Terminal:
    def __init__(self, directory):
        self.command = [need("tmux"), "-u", "-f", "/dev/null", "-S", str(directory / "tmux")]
        self.environment = {name: value for name, value in os.environ.items()
                            if name not in ("TMUX", "NO_COLOR", "LINES", "COLUMNS")}
        self.environment.update(LC_ALL="C.UTF-8", HISTFILE="/dev/null")
        # Unlike bash, dash leaves the terminal's modes as a program left them.
        self.tmux("set", "-g", "status", "off", ";", "new-session", "-d", "-x", "80", "-y", "24",
                  "-c", str(directory), "env", "PS1=prompt> ", "dash", "-i")
        self.expect("prompt>")

    def tmux(self, *arguments):
        return subprocess.run(self.command + list(arguments), env=self.environment, check=True,
                              capture_output=True, encoding="utf-8", timeout=60).stdout

    def close(self):
        self.tmux("kill-server")

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, line):
        self.keys("-l", line)
        self.keys("Enter")

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", str(columns), "-y", str(lines))

    def screen(self, styled=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if styled else []))

    def state(self, name):
        return self.tmux("display-message", "-p", "#{" + name + "}").strip()

    def until(self, holds):
        """The first screen of which holds() is true. The rest of it may be half painted."""
        return wait_for(lambda: holds(screen := self.screen()) and screen, self.screen)

    def expect(self, *texts):
        return self.until(lambda screen: all(text in screen for text in texts))

    def modes(self):
        return subprocess.run(["stty", "-g", "-F", self.state("pane_tty")], check=True,
                              capture_output=True, text=True).stdout
