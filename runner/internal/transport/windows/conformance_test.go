//go:build linux

package windows_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tfprov/fixtures/relay"
	"tfprov/fixtures/winhost"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/conformance"
	"tfprov/runner/internal/transport/windows"
)

var powerShellDialect = conformance.Dialect{
	Interpreter:   []string{"powershell"},
	Print:         func(text string) string { return "'" + text + "'" },
	PrintError:    func(text string) string { return "[Console]::Error.WriteLine('" + text + "')" },
	Count:         func(n int) string { return fmt.Sprintf("1..%d -join \"`n\"", n) },
	PrintVariable: func(name string) string { return `"$env:` + name + `"` },
	Exit:          func(code int) string { return fmt.Sprint("exit ", code) },
	Fail:          "cmd /c exit 1",
	Append:        func(path, text string) string { return "Add-Content " + path + " " + text },
	Await: func(path string) string {
		return "while (-not (Test-Path " + path + ")) { Start-Sleep -Milliseconds 100 }"
	},
	Tick: func(path string) string {
		return "powershell -Command 'while ($true) { Add-Content " + path + " tick; Start-Sleep -Milliseconds 100 }'"
	},
	PrintArguments: `foreach ($word in $args) { "[$word]" }`,
	Validator:      func(code int) string { return "type %s & exit " + strconv.Itoa(code) },
	TickingValidator: func(path string) string {
		return `powershell -Command "while ($true) { Add-Content ` + path + ` tick; Start-Sleep -Milliseconds 100 }"`
	},
}

// throughRelay sends a connection through a relay.
func throughRelay(tb testing.TB, conn *plan.Connection) *relay.Relay {
	link := relay.New(tb, net.JoinHostPort(conn.Host, strconv.Itoa(conn.Port)), relay.Options{})
	conn.Host, conn.Port = link.IP(), link.Port()
	return link
}

func subject(options winhost.Options, connection func(*winhost.Host) *plan.Connection) conformance.Subject {
	options.Tier = winhost.PowerShell
	return conformance.Subject{Dialect: powerShellDialect, Start: func(t *testing.T) *conformance.Machine {
		machine := winhost.Start(t, options)
		must(t, machine.WriteFile("work/.keep", nil))
		must(t, os.Remove(machine.Path("work/.keep")))
		conn := connection(machine)
		conn.KeepaliveTimeout = 8 * time.Second
		link, dial := throughRelay(t, conn), dialer(t, conn)
		return &conformance.Machine{
			Connect: func(ctx context.Context, login transport.Login) (transport.Host, error) {
				return windows.Connect(ctx, dial, conn, login)
			},
			Cut:       func() { link.Inject(relay.Cut) },
			Freeze:    func() { link.Inject(relay.Freeze) },
			Boots:     func() int { return 1 + machine.Counters().Reboots },
			Dir:       `C:\Users\Administrator\work`,
			Home:      "..",
			Local:     func(name string) string { return machine.Path(path.Join("work", name)) },
			WriteFile: func(name, content string) error { return machine.WriteFile(path.Join("work", name), []byte(content)) },
			Leftovers: func() []string { return leftovers(machine, ".tfprov/work") },

			UploadsContents: conn.Protocol == plan.WinRM,
		}
	}}
}

func TestConformanceOverWinRM(t *testing.T) {
	t.Parallel()
	conformance.Run(t, subject(winhost.Options{}, (*winhost.Host).WinRM))
}

// Above the link, SSH runs the same code as WinRM, and PowerShell is slow to
// start. So SSH gets the tests in which the link and its shell matter.
func TestConformanceOverSSH(t *testing.T) {
	t.Parallel()
	for shell, core := range map[string]string{
		"cmd":        "Output LostByCut KillFromLaterLogin Reboot UploadInterrupted ValidateInterrupted Close",
		"PowerShell": "ExitCodes Environment DownloadContents",
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			s := subject(winhost.Options{SSHPowerShell: shell == "PowerShell"}, (*winhost.Host).SSH)
			start := s.Start
			s.Start = func(t *testing.T) *conformance.Machine {
				if !slices.Contains(strings.Fields(core), path.Base(t.Name())) {
					t.Skip("WinRM covers this")
				}
				return start(t)
			}
			conformance.Run(t, s)
		})
	}
}
