//go:build linux

package windows_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"tfprov/fixtures/relay"
	"tfprov/fixtures/tier"
	"tfprov/fixtures/winhost"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

func distantHost(b *testing.B) (*winhost.Host, *plan.Connection) {
	machine := winhost.Start(b, winhost.Options{Tier: winhost.PowerShell})
	conn := machine.WinRM()
	throughRelay(b, conn, relay.Options{Delay: 20 * time.Millisecond})
	return machine, conn
}

// BenchmarkUpload sends 10 MiB of random bytes at a 40 ms round trip, from login to logout.
func BenchmarkUpload(b *testing.B) {
	const size = 10 << 20
	for _, auth := range []string{"Basic", "NTLM"} {
		b.Run(auth, func(b *testing.B) {
			machine, conn := distantHost(b)
			conn.NTLM = auth == "NTLM"
			source := filepath.Join(b.TempDir(), "data")
			data := writeRandom(b, source, size)
			b.SetBytes(size)
			for b.Loop() {
				h := logIn(b, conn, transport.Login{})
				must(b, h.Upload(b.Context(), &transport.Transfer{File: &plan.File{Source: source, Destination: "C:/data"}}))
				must(b, h.Close(b.Context()))
				expectFile(b, machine.Path("C:/data"), data)
				must(b, os.Remove(machine.Path("C:/data")))
			}
		})
	}
}

const terraformUpload = `resource "terraform_data" "upload" {
  triggers_replace = timestamp()
  provisioner "file" {
    connection {
      type     = "winrm"
      host     = %q
      port     = %d
      user     = %q
      password = %q
    }
    source      = "data"
    destination = "C:/data"
  }
}
`

// BenchmarkTerraformUpload is the same with Basic, and smaller files to save
// time. Two sizes separate Terraform's rate from its fixed cost.
func BenchmarkTerraformUpload(b *testing.B) {
	terraform := tier.Program(b, "terraform", "terraform")
	for _, size := range []int{256 << 10, 1 << 20} {
		b.Run(fmt.Sprint(size>>10, "KiB"), func(b *testing.B) {
			machine, conn := distantHost(b)
			dir := b.TempDir()
			data := writeRandom(b, filepath.Join(dir, "data"), size)
			must(b, os.WriteFile(filepath.Join(dir, "main.tf"), fmt.Appendf(nil, terraformUpload, conn.Host, conn.Port, conn.User, conn.Password), 0o644))
			b.SetBytes(int64(size))
			for b.Loop() {
				cmd := exec.CommandContext(b.Context(), terraform, "apply", "-auto-approve", "-no-color")
				cmd.Dir, cmd.Env = dir, append(os.Environ(), "CHECKPOINT_DISABLE=1")
				if output, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, output)
				}
				expectFile(b, machine.Path("C:/data"), data)
			}
		})
	}
}
