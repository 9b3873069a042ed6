package proctree

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// startWithID starts a session under an ID that is free, as the system may in time.
func startWithID(t *testing.T, id int) *exec.Cmd {
	for range 20 {
		if err := os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(id-1)), 0); err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("sleep", "600")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		if cmd.Process.Pid == id {
			return cmd
		}
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Skip("the ID is taken")
	return nil
}

// inOwnNamespace reports whether the test is the first process of a PID
// namespace. If it is not, it runs the test as one.
func inOwnNamespace(t *testing.T) bool {
	if os.Getpid() == 1 {
		return true
	}
	unshare := []string{"--pid", "--fork", "--mount-proc", "--kill-child"}
	if err := exec.Command("unshare", append(unshare, "test", "-w", "/proc/sys/kernel/ns_last_pid")...).Run(); err != nil {
		t.Skipf("IDs cannot be chosen in a PID namespace: %v", err)
	}
	out, err := exec.Command("unshare", append(unshare, os.Args[0], "-test.run=^"+t.Name()+"$")...).CombinedOutput()
	if err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

func TestStrangerWithTheLeadersIDIsLeftAlone(t *testing.T) {
	if !inOwnNamespace(t) {
		return
	}
	for name, end := range map[string]func(*Tree, time.Duration){"End": (*Tree).End, "EndGroup": (*Tree).EndGroup} {
		cmd := exec.Command("true")
		tree, err := Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		<-tree.Exited()
		stranger := startWithID(t, cmd.Process.Pid)
		end(tree, 20*time.Millisecond)
		_ = stranger.Process.Signal(syscall.SIGVTALRM) // Of pending signals, the lowest is taken first.
		_ = stranger.Wait()
		if signal := stranger.ProcessState.Sys().(syscall.WaitStatus).Signal(); signal != syscall.SIGVTALRM {
			t.Errorf("after %s, the stranger was %s", name, signal)
		}
	}
}

func TestWhatOutlivesTheLeaderIsEnded(t *testing.T) {
	for name, end := range map[string]func(*Tree, time.Duration){"End": (*Tree).End, "EndGroup": (*Tree).EndGroup} {
		out, childOut, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer out.Close()
		cmd := exec.Command("sh", "-c", `trap "" TERM; sleep 600 & env -i sleep 600 3>&1 >/dev/null &`)
		cmd.Stdout = childOut
		tree, err := Start(cmd)
		_ = childOut.Close()
		if err != nil {
			t.Fatal(err)
		}
		<-tree.Exited()
		end(tree, 20*time.Millisecond)
		_ = out.SetReadDeadline(time.Now().Add(time.Minute))
		if _, err := out.Read(make([]byte, 1)); os.IsTimeout(err) {
			t.Errorf("after %s, a process still holds the output", name)
		}
	}
}
