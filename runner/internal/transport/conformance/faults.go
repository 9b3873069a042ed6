package conformance

import (
	"context"
	"errors"
	"time"

	"tfprov/runner/internal/transport"
)

func lostLink(t *trial, fault func()) {
	h, s := t.login(), t.gated(t.say.Exit(0))
	outcome := t.begin(h, s)
	fault()
	if lost := t.wantLost(outcome()); !lost.Started || transport.IsFinal(lost.Err) {
		t.Errorf("got %s, want a confirmed start and an error that is not final", describe(lost))
	}
	t.eventually("the login is stale", h.Stale)
	drop(h)

	h = t.login()
	if t.fate(h, s) == transport.FateNeverRan {
		t.Error("Inspect says that a script which printed output never ran")
	}
	t.openGate()
	t.eventually("the script is over", func() bool { return t.fate(h, s) == transport.FateOver })
	t.wantLines("ran", "once")
	t.must(h.Close(t.ctx))
	t.wantClean()
}

// outlivesLink prints, after the loss, more than any buffer holds.
func outlivesLink(t *trial) {
	s := t.gated(t.say.Count(20000), t.say.Append(t.path("ran"), "ended"), t.say.Exit(6))
	s.OutlivesLink, s.Errexit, s.Terminal = true, true, t.terminal
	t.abandon(t.login(), s)
	h := t.login()
	t.openGate()
	t.eventually("the script is over", func() bool { return t.fate(h, s) == transport.FateOver })
	t.wantLines("ran", "once ended")
	if exit := s.Trail.Exit; exit == nil || exit.Code != 6 || s.Trail.TerminalLost {
		t.Errorf("the trail is %+v, want a status of 6 that can be trusted", s.Trail)
	}
	t.must(h.Close(t.ctx))
	t.wantClean()
}

// wantNeverRan checks an outcome for a script that cannot have reached the host.
func (t *trial) wantNeverRan(o transport.Outcome, s script) {
	t.Helper()
	h := t.login()
	if _, never := o.(transport.NeverStarted); !never {
		if t.wantLost(o).Started {
			t.Error("the start is said to be confirmed")
		}
		if fate := t.fate(h, s); fate != transport.FateNeverRan {
			t.Errorf("the fate is %d, want FateNeverRan", fate)
		}
	}
	again := t.script(t.say.Append(t.path("ran"), "again"))
	t.wantExit(h.Run(t.ctx, again.Script), 0, again)
	t.wantLines("ran", "again")
}

func neverStarted(t *trial) {
	h, s := t.login(), t.script(t.say.Append(t.path("ran"), "first"))
	drop(h)
	t.wantNeverRan(h.Run(t.ctx, s.Script), s)
}

func inspectBars(t *trial) {
	h, s := t.login(), t.script(t.say.Append(t.path("ran"), "first"))
	t.Freeze()
	ctx, cancel := context.WithTimeout(t.ctx, 300*time.Millisecond)
	defer cancel()
	o := h.Run(ctx, s.Script)
	// A protocol that opens connections as it goes may get past the frozen ones.
	if exit, ok := o.(transport.Exited); ok && exit.Code == 0 {
		t.wantLines("ran", "first")
		return
	}
	if _, lost := o.(transport.Lost); lost && t.fate(t.login(), s) != transport.FateNeverRan {
		t.eventually("the script that Inspect found has run", func() bool { return t.lines("ran") == "first" })
		return
	}
	t.wantNeverRan(o, s)
}

// interrupt starts a script whose child ticks, and gives up waiting for it.
func (t *trial) interrupt(h transport.Host, name string, adjust func(*transport.Script)) script {
	t.Helper()
	s := t.script(t.say.Print("ready"), t.say.Tick(t.path(name)), t.say.Append(t.path(name), "finished"))
	adjust(s.Script)
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	outcome := t.until("ready", s, func() transport.Outcome { return h.Run(ctx, s.Script) })
	t.eventually("the child ticks", func() bool { return t.lines(name) != "" })
	cancel()
	if lost := t.wantLost(outcome()); !errors.Is(lost.Err, context.Canceled) {
		t.Errorf("got %v, want the context's error", lost.Err)
	}
	return s
}

func (t *trial) wantKilled(h transport.Host, s script, name string) {
	t.Helper()
	t.must(h.Kill(t.ctx, s.Script))
	ticks := t.lines(name)
	time.Sleep(700 * time.Millisecond)
	if t.lines(name) != ticks {
		t.Error("the script's child still runs after Kill")
	}
	if t.fate(h, s) == transport.FateRunning {
		t.Error("Inspect says that a killed script is running")
	}
	t.must(h.Kill(t.ctx, s.Script))
}

func kill(t *trial) {
	h := t.login()
	for _, terminal := range t.terminals() {
		name := word()
		t.wantKilled(h, t.interrupt(h, name, func(s *transport.Script) { s.Terminal = terminal }), name)
		if h.Stale() {
			t.must(h.Close(t.ctx))
			h = t.login()
		}
	}
	next := t.script(t.say.Exit(5))
	t.wantExit(h.Run(t.ctx, next.Script), 5, next)
	t.must(h.Close(t.ctx))
	t.wantClean()
}

func killFromLaterLogin(t *trial) {
	h := t.login()
	s := t.interrupt(h, "ticks", func(*transport.Script) {})
	drop(h)
	h = t.login()
	t.wantKilled(h, s, "ticks")
	t.must(h.Close(t.ctx))
	t.wantClean()
}

func resumableKill(t *trial) {
	h := t.login()
	s := t.interrupt(h, "ticks", func(s *transport.Script) { s.Resumable = true })
	drop(h)
	h = t.login()
	if fate := t.fate(h, s); fate != transport.FateRunning {
		t.Errorf("the fate is %d, want FateRunning", fate)
	}
	t.wantKilled(h, s, "ticks")
	t.must(h.Close(t.ctx))
	t.wantClean()
}

func resumable(t *trial) {
	const lines = 3000
	s, stderr := t.gated(t.say.Count(lines), t.say.PrintError("err1"), t.say.Print("half"),
		t.say.Await(t.path("second")), t.say.Count(lines), t.say.PrintError("err2"), t.say.Exit(7)), &text{}
	s.Resumable, s.Stderr = true, stderr
	t.abandon(t.login(), s)
	t.openGate()
	h := t.login()
	outcome := t.until("half", s, func() transport.Outcome { return h.Follow(t.ctx, s.Script) })
	t.Freeze()
	t.must(t.WriteFile("second", ""))
	// The frozen login's watcher may be sent output that never arrives.
	o := outcome()
	if _, exited := o.(transport.Exited); !exited {
		t.wantLost(o)
		drop(h)
		h = t.login()
		o = h.Follow(t.ctx, s.Script)
	}
	t.wantExit(o, 7, s)
	t.wantOutput(s.out, "ready\n"+counted(lines)+"half\n"+counted(lines))
	t.wantOutput(stderr, "err1\nerr2\n")
	t.wantLines("ran", "once")
	t.must(h.Close(t.ctx))
	t.wantClean()
}

// abandon starts a script, cuts the link and drops the login.
func (t *trial) abandon(h transport.Host, s script) {
	t.Helper()
	outcome := t.begin(h, s)
	t.Cut()
	t.wantLost(outcome())
	drop(h)
}

func resumableEndsUnseen(t *trial) {
	s := t.gated(t.say.Print("unseen"), t.say.Exit(9))
	s.Resumable = true
	t.abandon(t.login(), s)
	t.openGate()
	h := t.login()
	t.eventually("the script is over", func() bool { return t.fate(h, s) == transport.FateOver })
	t.wantExit(h.Follow(t.ctx, s.Script), 9, s)
	t.wantOutput(s.out, "ready\nunseen\n")
}

// restart reboots the machine and returns a login to the new boot.
func (t *trial) restart(h transport.Host) transport.Host {
	t.Helper()
	boots, said := t.Boots(), &text{}
	switch o := h.Reboot(t.ctx, "", said).(type) {
	case transport.NeverStarted:
		t.Fatalf("the reboot never started: %v", o.Err)
	case transport.Exited:
		if o.Code != 0 && o.Code <= 128 {
			t.Fatalf("the reboot ended with %s: %s", describe(o), said)
		}
	}
	t.eventually("the machine has booted", func() bool { return t.Boots() > boots })
	drop(h)
	return t.login()
}

func reboot(t *trial) {
	h, boots := t.login(), t.Boots()
	before := h.Facts()
	if !before.Status.Boot.Known() || before.MachineID == "" || before.Self {
		t.Fatalf("the facts are %+v", before)
	}
	if required, err := h.RebootRequired(t.ctx); required || err != nil {
		t.Errorf("RebootRequired gives %t, %v on a fresh machine", required, err)
	}
	t.must(h.Close(t.ctx))
	h = t.login()
	if boot := h.Facts().Status.Boot; boot.Differs(before.Status.Boot) {
		t.Fatalf("the boot went from %q to %q without a reboot", before.Status.Boot, boot)
	}
	h = t.restart(h)
	after := h.Facts()
	if !after.Status.Boot.Differs(before.Status.Boot) || after.MachineID != before.MachineID {
		t.Errorf("the facts went from %+v to %+v", before, after)
	}
	t.must(h.Close(t.ctx))
	t.wantClean()
	if got := t.Boots() - boots; got != 1 {
		t.Errorf("the machine rebooted %d times", got)
	}
}

func rebootRefused(t *trial) {
	h, boots, s := t.login(), t.Boots(), t.script()
	t.wantExit(h.Reboot(t.ctx, "exit 3", s.out), 3, s)
	status, err := h.Status(t.ctx)
	t.must(err)
	if status.Phase != transport.Running || t.Boots() != boots {
		t.Errorf("a command of the user's own did not replace the platform's: %+v", status)
	}
}

func followAfterReboot(t *trial) {
	s := t.gated(t.say.Exit(0))
	s.Resumable = true
	t.abandon(t.login(), s)
	h := t.restart(t.login())
	if lost := t.wantLost(h.Follow(t.ctx, s.Script)); !transport.IsFinal(lost.Err) {
		t.Errorf("got %v, want a final error", lost.Err)
	}
	if fate := t.fate(h, s); fate != transport.FateOver {
		t.Errorf("the fate is %d, want FateOver", fate)
	}
	t.wantLines("ran", "once")
}
