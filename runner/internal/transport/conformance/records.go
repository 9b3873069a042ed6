package conformance

import (
	"errors"
	"os"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

const recordName = "web-0123abcd.json"

func (t *trial) recording(run string) transport.Host {
	t.Helper()
	return t.loginAs(transport.Login{Run: run, Record: recordName})
}

// stored reads the record from the host's disk.
func (t *trial) stored() string {
	data, _ := os.ReadFile(t.Local(t.Home + "/.tfprov/" + recordName))
	return string(data)
}

// wantRecord reads the record as a plan does.
func (t *trial) wantRecord(want string) {
	t.Helper()
	h := t.loginAs(transport.Login{Run: word(), Record: recordName, ReadOnly: true})
	if got := h.Facts().Record; string(got) != want || (got == nil) != (want == "") {
		t.Errorf("the record is %q, want %q", got, want)
	}
	t.must(h.Close(t.ctx))
}

func record(t *trial) {
	const first, second = `{"n":"it's $1 %s \\n é"}` + "\n", `{"n":2}`
	t.wantRecord("")
	if _, err := os.Stat(t.Local(t.Home + "/.tfprov")); err == nil {
		t.Error("a read-only login made ~/.tfprov")
	}
	t.wantClean()

	h := t.recording(t.run)
	t.must(h.Store(t.ctx, []byte(first)))
	s := t.gated(t.say.Exit(0))
	outcome := t.begin(h, s)
	if got := t.stored(); got != first {
		t.Errorf("when the next script starts the record is %q, want %q", got, first)
	}
	t.wantRecord(first)
	t.openGate()
	t.wantExit(outcome(), 0, s)
	t.must(h.Store(t.ctx, []byte(second)))
	t.must(h.Close(t.ctx))

	h = t.recording(word())
	if got := string(h.Facts().Record); got != second {
		t.Errorf("the next run finds %q, want %q", got, second)
	}
	t.must(h.Store(t.ctx, nil))
	t.must(h.Close(t.ctx))
	t.wantRecord("")
}

func (t *trial) wantBusy() {
	t.Helper()
	_, err := t.tryLogin(transport.Login{Run: word(), Record: recordName})
	if busy, ok := errors.AsType[*transport.BusyError](err); !ok || !transport.IsFinal(err) || busy.Process <= 0 {
		t.Fatalf("another run got %v, want a final BusyError with a process", err)
	}
}

// wantLocked looks at the lock as a status does.
func (t *trial) wantLocked(want bool) {
	t.Helper()
	h := t.loginAs(transport.Login{Run: word(), Record: recordName, ReadOnly: true})
	locked, err := h.Locked(t.ctx)
	if err != nil || locked != want {
		t.Errorf("Locked gave %t and %v, want %t", locked, err, want)
	}
	t.must(h.Close(t.ctx))
}

// takeOver logs in as a new run as soon as the lock is free.
func (t *trial) takeOver() (h transport.Host) {
	t.Helper()
	t.eventually("the lock is free", func() bool {
		var err error
		h, err = t.tryLogin(transport.Login{Run: word(), Record: recordName})
		return err == nil
	})
	return h
}

func recordLockIsSeen(t *trial) {
	t.wantLocked(false)
	other := t.loginAs(transport.Login{Run: word(), Record: "db-0123abcd.json"})
	t.wantLocked(false)
	h := t.recording(t.run)
	t.wantLocked(true)
	t.must(h.Close(t.ctx))
	t.wantLocked(false)
	t.must(other.Close(t.ctx))
	t.wantClean()
}

func recordLock(t *trial) {
	h := t.recording(t.run)
	t.wantBusy()
	other := t.loginAs(transport.Login{Run: word(), Record: "db-0123abcd.json"})
	t.must(other.Close(t.ctx))

	// The run's own next login gets in, though the host has not noticed the loss.
	t.Freeze()
	drop(h)
	h = t.recording(t.run)
	t.wantBusy()
	t.must(h.Close(t.ctx))

	drop(t.recording(word()))
	t.must(t.takeOver().Close(t.ctx))
}

func recordNamedByMachine(t *trial) {
	var machine string
	h := t.loginAs(transport.Login{Run: t.run, Record: "other.json", RecordOn: func(facts transport.Facts) string {
		machine = facts.MachineID
		return recordName
	}})
	if machine != h.Facts().MachineID {
		t.Errorf("the name was chosen for machine %q, not %q", machine, h.Facts().MachineID)
	}
	t.wantBusy()
	t.must(h.Store(t.ctx, []byte("named")))
	t.must(h.Close(t.ctx))
	t.wantRecord("named")
}

func sharedLock(t *trial) {
	holder := word()
	first := t.loginAs(transport.Login{Run: word(), Holder: holder, Record: recordName})
	second := t.loginAs(transport.Login{Run: word(), Holder: holder, Record: recordName})
	t.must(first.Close(t.ctx))
	t.wantBusy()
	s := t.script(t.say.Exit(3))
	t.wantExit(second.Run(t.ctx, s.Script), 3, s)
	t.must(second.Store(t.ctx, []byte("second")))
	t.must(second.Close(t.ctx))
	t.wantRecord("second")
	t.wantClean()
}

func recordLockedByScript(t *trial) {
	s := t.gated(t.say.Exit(0))
	s.Resumable = true
	t.abandon(t.recording(t.run), s)
	t.wantBusy()
	t.wantLocked(true)
	t.openGate()
	t.must(t.takeOver().Close(t.ctx))
	t.wantClean()
}

func scriptRecord(t *trial) {
	h := t.recording(t.run)
	t.must(h.Store(t.ctx, []byte("begun")))
	for _, step := range []struct {
		code         int
		record, want string
	}{{1, "failed", "begun"}, {0, "zero", "zero"}, {35, "listed", "listed"}, {3, "unlisted", "listed"}} {
		s := t.script(t.say.Exit(step.code))
		s.Record, s.RecordCodes = []byte(step.record), []int{0, 35}
		t.wantExit(h.Run(t.ctx, s.Script), step.code, s)
		t.wantRecord(step.want)
	}
	t.must(h.Store(t.ctx, []byte("done")))
	t.must(h.Close(t.ctx))
	t.wantRecord("done")
}

func scriptRecordUnseen(t *trial) {
	s := t.gated(t.say.Exit(0))
	s.Resumable, s.Record, s.RecordCodes = true, []byte("succeeded"), []int{0}
	t.abandon(t.recording(t.run), s)
	t.wantRecord("")
	t.openGate()
	if got := string(t.takeOver().Facts().Record); got != "succeeded" {
		t.Errorf("the next run finds %q, though the script succeeded", got)
	}
}

func closing(t *trial) {
	h := t.recording(t.run)
	for code, resumable := range []bool{false, true} {
		s := t.script(t.say.Exit(code + 1))
		s.Resumable, s.Environment = resumable, map[string]string{"SECRET": "value"}
		t.wantExit(h.Run(t.ctx, s.Script), code+1, s)
	}
	t.upload(h, plan.File{Content: "text", Destination: t.path("file")})
	t.must(h.Close(t.ctx))
	t.wantClean()
	t.wantTree("after Close", t.Local("."), tree{"file": "text"})
	if _, err := h.Status(t.ctx); err == nil || !h.Stale() {
		t.Errorf("after Close, Status gives the error %v and Stale gives %t", err, h.Stale())
	}
}

func sweep(t *trial) {
	visit := func() { t.must(t.loginAs(transport.Login{Run: word()}).Close(t.ctx)) }

	// Another run leaves a lost script alone, running or over, since its own run may return.
	s := t.gated(t.say.Print("through"), t.say.Exit(4))
	s.Resumable = true
	t.abandon(t.login(), s)
	visit()
	t.openGate()
	h := t.login()
	t.eventually("the script is over", func() bool { return t.fate(h, s) == transport.FateOver })
	drop(h)
	visit()
	h = t.login()
	t.wantExit(h.Follow(t.ctx, s.Script), 4, s)
	t.wantOutput(s.out, "ready\nthrough\n")
	t.must(h.Close(t.ctx))
	t.wantClean()

	// What a run left on an earlier boot is removed by any other.
	s = t.script(t.say.Print("ready"), t.say.Await(t.path("never")))
	s.Resumable = true
	t.abandon(t.login(), s)
	t.run = word()
	t.must(t.restart(t.login()).Close(t.ctx))
	t.wantClean()
}
