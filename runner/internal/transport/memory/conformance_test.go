//go:build unix

package memory

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/conformance"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Subject{Terminal: true, Start: start, Dialect: conformance.Dialect{
		Print:         func(text string) string { return "echo " + text },
		PrintError:    func(text string) string { return "complain " + text },
		Count:         func(n int) string { return fmt.Sprint("seq ", n) },
		PrintVariable: func(name string) string { return "printenv " + name },
		Exit:          func(code int) string { return fmt.Sprint("exit ", code) },
		Fail:          "false",
		Append:        func(path, text string) string { return "append " + path + " " + text },
		Await:         func(path string) string { return "await " + path },
		Tick:          func(path string) string { return "tick " + path },
	}})
}

func start(t *testing.T) *conformance.Machine {
	m := New(t, Options{Shutdown: 50 * time.Millisecond})
	return &conformance.Machine{
		Connect: func(_ context.Context, login transport.Login) (transport.Host, error) {
			return m.logIn("root", login, func() {})
		},
		Cut: m.Cut, Freeze: m.Freeze, Boots: m.Boots, Leftovers: m.Leftovers,
		Dir: ".", Home: "../home/root", Local: m.Path,
		WriteFile: func(name, content string) error {
			return errors.Join(os.MkdirAll(filepath.Dir(m.Path(name)), 0o755), os.WriteFile(m.Path(name), []byte(content), 0o644))
		},
	}
}
