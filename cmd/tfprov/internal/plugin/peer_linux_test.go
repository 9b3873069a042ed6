package plugin

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// The kernel names the maker of a socket pair as its peer: this process, and the parent of its child.
func TestOnlyTheParentIsTakenForIt(t *testing.T) {
	const asChild = "TFPROV_TEST_PEER"
	if os.Getenv(asChild) != "" {
		_, _ = fmt.Fprintln(os.Stdout, "from the parent:", isFromParent(must(net.FileConn(os.Stdin))))
		return
	}
	ends := must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
	defer syscall.Close(ends[1])
	socket := os.NewFile(uintptr(ends[0]), "socket")
	defer socket.Close()
	own := must(net.FileConn(socket))
	defer own.Close()
	if isFromParent(own) {
		t.Error("this process was taken for its own parent")
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env, child.Stdin = append(os.Environ(), asChild+"=1"), socket
	if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), "from the parent: true") {
		t.Errorf("the child says %q, %v", output, err)
	}
}
