//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// transcript collects a process's output while a test waits on it.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *transcript) await(t *testing.T, want string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.String(), want); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("no %q in %q", want, s)
		}
	}
}

// tfprov prepares a command in a folder whose configuration has a local-exec for each script.
func tfprov(t *testing.T, command string, scripts ...string) (*exec.Cmd, *transcript) {
	t.Helper()
	t.Parallel()
	var config []byte
	for _, script := range scripts {
		config = fmt.Appendf(config, "provisioner \"local-exec\" {\n  command = %q\n  quiet = true\n}\n", script)
	}
	cmd, out := exec.CommandContext(t.Context(), "tfprov", strings.Fields(command)...), new(transcript)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), out, out
	cmd.Env = append(os.Environ(), "TERM=xterm", "NO_COLOR=", "GITHUB_ACTIONS=")
	if err := os.WriteFile(filepath.Join(cmd.Dir, "web.prov.hcl"), config, 0o644); err != nil {
		t.Fatal(err)
	}
	return cmd, out
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantExit(t *testing.T, cmd *exec.Cmd, out *transcript, code int) {
	t.Helper()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != code {
		t.Fatalf("ended with %v, want status %d; output: %s", err, code, out)
	}
}

func TestFirstSignalEndsWithTheSummary(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			cmd, out := tfprov(t, "run", "echo started; sleep 600", "echo too far")
			must(t, cmd.Start())
			out.await(t, "started")
			must(t, cmd.Process.Signal(signal))
			wantExit(t, cmd, out, 1)
			for _, want := range []string{"Interrupt received.", "Provisioning interrupted!", "tfprov run -resume"} {
				out.await(t, want)
			}
			if strings.Contains(out.String(), "too far") {
				t.Errorf("a later step ran: %s", out)
			}
		})
	}
}

func TestSecondSignalExitsEvenIfNobodyReads(t *testing.T) {
	cmd, out := tfprov(t, "run", "yes")
	cmd.Stdout = nil
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	_, err = io.CopyN(io.Discard, stdout, 1<<20)
	must(t, err)
	go func() {
		for cmd.Process.Signal(syscall.SIGTERM) == nil {
			time.Sleep(100 * time.Millisecond)
		}
	}()
	wantExit(t, cmd, out, 1)
}

func TestSignalEndsAWaitForInput(t *testing.T) {
	cmd, out := tfprov(t, "console")
	stdin, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	_, err = io.WriteString(stdin, "6 * 7\n")
	must(t, err)
	out.await(t, "42")
	must(t, cmd.Process.Signal(syscall.SIGINT))
	wantExit(t, cmd, out, 1)
}

func TestSignalEndsAnEvaluation(t *testing.T) {
	for _, command := range []string{"run", "plan", "validate"} {
		t.Run(command, func(t *testing.T) {
			cmd, out := tfprov(t, command)
			must(t, os.WriteFile(filepath.Join(cmd.Dir, "web.prov.hcl"), []byte(`provisioner "local-exec" { command = file("pipe") }`), 0o644))
			pipe := filepath.Join(cmd.Dir, "pipe")
			must(t, syscall.Mkfifo(pipe, 0o600))
			must(t, cmd.Start())
			// This returns once tfprov is reading, which it then does for ever.
			writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
			must(t, err)
			defer writer.Close()
			must(t, cmd.Process.Signal(syscall.SIGINT))
			wantExit(t, cmd, out, 1)
			if text := out.String(); !strings.Contains(text, "Interrupt received.") || strings.Contains(text, "Success") {
				t.Errorf("it printed %q", text)
			}
		})
	}
}

func TestRunOutlivesItsReader(t *testing.T) {
	// yes must still die of SIGPIPE, and not inherit its being ignored.
	cmd, out := tfprov(t, "run", "seq 100000", "{ yes; echo $? > status; } | head -n 1")
	reader, writer, err := os.Pipe()
	must(t, err)
	must(t, reader.Close())
	defer writer.Close()
	cmd.Stdout = writer
	must(t, cmd.Start())
	wantExit(t, cmd, out, 0)
	if status, err := os.ReadFile(filepath.Join(cmd.Dir, "status")); string(status) != "141\n" {
		t.Errorf("the last step wrote %q, %v", status, err)
	}
}

func TestLostOutputIsAFailure(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("there is no device that is always full: ", err)
	}
	defer full.Close()
	cmd, out := tfprov(t, "plan", "true")
	cmd.Stdout = full
	must(t, cmd.Start())
	wantExit(t, cmd, out, 1)
	out.await(t, "Cannot write the output")
}

func onTerminal(t *testing.T, cmd *exec.Cmd, out *transcript) *os.File {
	t.Helper()
	cmd.Stdout, cmd.Stderr = nil, nil
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	must(t, err)
	t.Cleanup(func() { terminal.Close() })
	go func() { _, _ = io.Copy(out, terminal) }() // a terminal's end is an error
	return terminal
}

func TestTerminalHasColourAndALiveCount(t *testing.T) {
	cmd, out := tfprov(t, "run", "until [ -e seen ]; do sleep 0.1; done")
	onTerminal(t, cmd, out)
	out.await(t, "0 done, 1 running, 0 failed")
	must(t, os.WriteFile(filepath.Join(cmd.Dir, "seen"), nil, 0o644))
	out.await(t, "\x1b[1m\x1b[32mProvisioning complete!")
	wantExit(t, cmd, out, 0)
}

func TestConsoleOnATerminalSurvivesMistakes(t *testing.T) {
	cmd, out := tfprov(t, "console")
	terminal := onTerminal(t, cmd, out)
	out.await(t, "> ")
	for _, exchange := range [][2]string{{"nosuch()\r", "Error: "}, {"max(6 * 7,\r1)\r", "42\r\n> "}, {"exit\r", "exit"}} {
		_, err := io.WriteString(terminal, exchange[0])
		must(t, err)
		out.await(t, exchange[1])
	}
	wantExit(t, cmd, out, 0)
}
