//go:build linux

package unix_test

import (
	"io"
	"strings"
	"testing"

	"tfprov/runner/internal/transport"
)

// On a busy host, a script can run before the process that relays its output has had a turn.
func TestScriptSignalsItsGroupBeforeTheRelayRuns(t *testing.T) {
	// A shell cannot trap a signal that was ignored when it started.
	const text = `for name in HUP INT TERM; do trap "echo $name" $name; kill -s $name 0; done`
	const delayRelays = `for lib in $(find /tmp /var/tmp -path '*tfprov*' -name lib); do
		sed -i 's/^tp_relay() {$/& sleep 0.3/' "$lib"; grep '{ sleep 0.3' "$lib"
	done | sort -u`
	eachShell(t, func(s *site) {
		for name, stderr := range map[string]io.Writer{"merged": nil, "split": io.Discard} {
			// Under Dropbear the group holds the control shell too, so each script gets a login.
			host := s.login(transport.Login{Run: name})
			host.Run(s.Context(), &transport.Script{ID: "stage" + name, Text: []byte("true"), Stdout: io.Discard})
			s.wantExec(delayRelays, "tp_relay() { sleep 0.3")

			var out strings.Builder
			outcome := host.Run(s.Context(), &transport.Script{ID: name, Text: []byte(text), Stdout: &out, Stderr: stderr})
			if outcome != (transport.Exited{}) || out.String() != "HUP\nINT\nTERM\n" {
				s.Errorf("with %s streams it gave %+v and %q", name, outcome, out.String())
			}
		}
	})
}
