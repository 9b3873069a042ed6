package logins

import (
	"testing"
	"testing/synctest"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/transport"
)

// A run that works on its second host leaves the first free all the while, which
// says nothing of how long ago the second came back from a reboot.
func TestEachPlaceGivesARunTimeToComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newLockWait(time.Hour, nil)
		wantFree := func(host string, want bool) {
			t.Helper()
			live := record.New(&plan.Instance{})
			live.Machine = live.Hash(host)
			err := w.checkFree(record.Account{Host: host}, transport.Facts{MachineID: host, Record: live.Encode()})
			if got := err == nil; got != want {
				t.Fatalf("%s counts as free: %t, want %t", host, got, want)
			}
		}
		wantFree("web", false)
		time.Sleep(comebackTime)
		wantFree("web", true)
		wantFree("node", false)
		time.Sleep(comebackTime)
		wantFree("web", true)
		wantFree("node", true)
	})
}
