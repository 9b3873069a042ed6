package outcome

import (
	"iter"
	"slices"
	"testing"

	"tfprov/hclspec/plan"
)

// world is what actions will find.
type world struct {
	host      Host
	fate      Fate
	reachable bool
	required  bool
}

// play follows the decisions to their end, as the executor does.
func play(t *testing.T, s Script, ending Ending, w world) (verbs []Verb, last Action) {
	t.Helper()
	answers := map[bool]Answer{true: Yes, false: No}
	var found Findings
	for range 8 {
		last = Decide(s, ending, found)
		verbs = append(verbs, last.Do)
		switch last.Do {
		case Glance, SeeOff, Watch:
			found.Host, found.Fate = w.host, w.fate
		case TryLogin:
			found.Reachable = answers[w.reachable]
		case AskIfRequired:
			found.RebootRequired = answers[w.required]
		case Reboot:
			found.Host = GoingDown
		case Await:
			found.Host = Rebooted
		case LogIn:
			found.LoggedIn = true
		default:
			return verbs, last
		}
	}
	t.Fatalf("%+v, ending %d, %+v: the actions %v do not end", s, ending, w, verbs)
	return nil, last
}

var (
	plain      = Script{Last: true}
	allow      = Script{Last: true, AllowMissingExitStatus: true}
	expect     = Script{Last: true, ExpectDisconnect: true}
	always     = Script{Last: true, Reboot: plan.RebootAlways}
	ifRequired = Script{Last: true, Reboot: plan.RebootIfRequired}

	stays    = world{host: Stayed, reachable: true}
	goesDown = world{host: GoingDown, reachable: true}
	gone     = world{host: GoingDown}
)

func drops(fate Fate) world { return world{host: Dropped, fate: fate, reachable: true} }

func withLine(s Script) Script {
	s.RebootLine = true
	return s
}

func TestRows(t *testing.T) {
	for name, row := range map[string]struct {
		script Script
		ending Ending
		world  world
		verbs  []Verb
		want   Action
	}{
		"success":            {plain, Succeeded, stays, nil, Action{Do: Succeed}},
		"bad status":         {always, Failed, stays, nil, Action{Do: Fail, Because: BadStatus}},
		"lost":               {plain, Lost, goesDown, nil, Action{Do: Fail, Because: LossNotAllowed}},
		"killed":             {plain, Signalled, stays, []Verb{Glance}, Action{Do: Fail, Because: BadStatus}},
		"killed by shutdown": {plain, Signalled, goesDown, []Verb{Glance}, Action{Do: Fail, Because: LossNotAllowed}},
		"repeat":             {plain, AsksForRepeat, stays, []Verb{Watch, Reboot, Await}, Action{Do: Repeat}},
		"repeat, going down": {plain, AsksForRepeat, goesDown, []Verb{Watch, Await}, Action{Do: Repeat}},

		"line, goes down":    {withLine(plain), Succeeded, goesDown, []Verb{SeeOff}, Action{Do: Succeed, Login: HostRebooting}},
		"line, stays":        {withLine(plain), Succeeded, stays, []Verb{SeeOff}, Action{Do: Succeed, Because: NoDisconnect}},
		"line, much later":   {withLine(plain), Succeeded, world{host: Scheduled}, []Verb{SeeOff}, Action{Do: Succeed, Because: RebootLeftScheduled}},
		"line, more scripts": {Script{RebootLine: true}, Succeeded, goesDown, []Verb{SeeOff, Await}, Action{Do: Succeed}},

		"allow, success":     {allow, Succeeded, stays, []Verb{TryLogin, Watch}, Action{Do: Succeed, Login: Renew}},
		"allow, reboot line": {withLine(allow), Succeeded, gone, []Verb{Watch, Await}, Action{Do: Succeed}},
		"allow, rebooted":    {allow, Lost, goesDown, []Verb{TryLogin, Watch, Await}, Action{Do: Succeed}},
		"allow, gone":        {allow, Lost, gone, []Verb{TryLogin}, Action{Do: Succeed, Login: HostAway, Proof: NeedsEndOrReboot}},
		"allow, powers off":  {Script{AllowMissingExitStatus: true, PowersOff: true}, Succeeded, stays, []Verb{TryLogin}, Action{Do: Succeed, Login: HostAway}},
		"allow, killed":      {allow, Signalled, stays, []Verb{Watch}, Action{Do: Fail, Because: BadStatus}},

		"expect, no drop":       {expect, Succeeded, stays, []Verb{Watch, LogIn}, Action{Do: Succeed, Because: NoDisconnect}},
		"expect, scheduled":     {expect, Succeeded, world{host: Scheduled}, []Verb{Watch, Await}, Action{Do: Succeed}},
		"expect, finished":      {expect, Lost, drops(Finished), []Verb{Watch}, Action{Do: Succeed, Login: Renew}},
		"expect, failed unseen": {expect, Lost, drops(FailedUnseen), []Verb{Watch}, Action{Do: Fail, Because: BadStatus}},
		"expect, no terminal":   {expect, Lost, drops(FailedWithoutTerminal), []Verb{Watch}, Action{Do: Succeed, Because: StatusUntrusted, Login: Renew, Proof: Unprovable}},
		"expect, hung up":       {expect, Lost, drops(HungUp), []Verb{Watch}, Action{Do: Fail, Because: WasHungUp}},
		"expect, killed":        {expect, Lost, drops(Killed), []Verb{Watch}, Action{Do: Succeed, Because: WasKilled, Login: Renew}},
		"expect, no status":     {expect, Lost, drops(NoStatus), []Verb{Watch}, Action{Do: Succeed, Because: LeftNoStatus, Login: Renew}},
		"expect, still running": {expect, Lost, drops(StillRunning), []Verb{Watch}, Action{Do: Succeed, Because: LeftRunning, Login: Renew, Proof: Unprovable}},
		"expect, no start":      {expect, Lost, drops(MaybeNeverRan), []Verb{Watch}, Action{Do: Succeed, Because: StartUnknown, Login: Renew, Proof: Unprovable}},
		"expect, never back":    {expect, LostWithHost, gone, nil, Action{Do: Fail, Because: HostStayedAway}},

		"reboot":                  {always, Succeeded, stays, []Verb{Watch, Reboot, Await}, Action{Do: Succeed}},
		"reboot by the script":    {withLine(always), Succeeded, goesDown, []Verb{Watch, Await}, Action{Do: Succeed}},
		"reboot, cut short":       {always, Lost, goesDown, []Verb{Watch, Await}, Action{Do: Succeed, Because: CutShortUnasked, Proof: Unprovable}},
		"reboot, its own line":    {withLine(always), Lost, goesDown, []Verb{Watch, Await}, Action{Do: Succeed, Because: CutShort}},
		"reboot, finished unseen": {always, Lost, drops(Finished), []Verb{Watch, Reboot, Await}, Action{Do: Succeed}},
		"reboot, hung up":         {always, Lost, drops(HungUp), []Verb{Watch}, Action{Do: Fail, Because: WasHungUp}},
		"reboot, still running":   {always, Lost, drops(StillRunning), []Verb{Watch}, Action{Do: Fail, Because: NeverRebooted}},

		"not required":      {ifRequired, Succeeded, stays, []Verb{Watch, AskIfRequired}, Action{Do: Succeed}},
		"required":          {ifRequired, Succeeded, world{host: Stayed, required: true}, []Verb{Watch, AskIfRequired, Reboot, Await}, Action{Do: Succeed}},
		"required by 3010":  {ifRequired, NeedsRestart, stays, []Verb{Watch, Reboot, Await}, Action{Do: Succeed}},
		"if required, lost": {ifRequired, Lost, goesDown, nil, Action{Do: Fail, Because: LossNotAllowed}},

		"resumed, rebooted":  {withLine(expect), SentByLastRun, goesDown, []Verb{Watch, Await}, Action{Do: Succeed, Because: CutShort}},
		"resumed, same boot": {withLine(expect), SentByLastRun, stays, []Verb{Watch}, Action{Do: Repeat}},
	} {
		verbs, got := play(t, row.script, row.ending, row.world)
		if before := verbs[:len(verbs)-1]; got != row.want || !slices.Equal(before, row.verbs) {
			t.Errorf("%s: got %v and then %+v, want %v and then %+v", name, before, got, row.verbs, row.want)
		}
	}
}

func everyScript() iter.Seq[Script] {
	return func(yield func(Script) bool) {
		for n := range 3 << 9 {
			bit := func(i int) bool { return n>>i&1 == 1 }
			s := Script{
				AllowMissingExitStatus: bit(0), ExpectDisconnect: bit(1), Reconnect: bit(2), RebootLine: bit(3),
				PowersOff: bit(4), Last: bit(5), RebootedEarlier: bit(6), FailureGoesOn: bit(7),
				SuccessIsFinal: bit(8), Reboot: plan.RebootMode(n >> 9),
			}
			if !yield(s) {
				return
			}
		}
	}
}

func everyWorld() (worlds []world) {
	for host := Stayed; host <= GoingDown; host++ {
		for fate := NoStatus; fate <= Killed; fate++ {
			for n := range 4 {
				worlds = append(worlds, world{host, fate, n&1 == 1, n&2 == 2})
			}
		}
	}
	return worlds
}

// TestWholeTable holds every combination to the promises.
func TestWholeTable(t *testing.T) {
	worlds := everyWorld()
	for s := range everyScript() {
		for ending := Succeeded; ending <= SentByLastRun; ending++ {
			for _, w := range worlds {
				verbs, last := play(t, s, ending, w)
				if broken := brokenPromise(s, ending, w, verbs, last); broken != "" {
					t.Fatalf("%s: %+v, ending %d, %+v gives %v, %+v", broken, s, ending, w, verbs, last)
				}
			}
		}
	}
}

func brokenPromise(s Script, ending Ending, w world, verbs []Verb, last Action) string {
	did := func(v Verb) bool { return slices.Contains(verbs, v) }
	succeeded := last.Do == Succeed
	unknown := ending == Lost || ending == LostWithHost || ending == Signalled
	seenLeaving := did(Watch) && w.host >= Scheduled || did(SeeOff) && w.host == GoingDown
	looked := did(Watch) || did(SeeOff)
	foundFinished := ending == Lost && looked && w.fate == Finished
	sameBoot := looked && w.host.IsSameBoot() && !did(Await)
	recorded := succeeded && last.Proof == Proved
	wantsReboot := ending.IsSuccess() && s.Last && s.Reboot == plan.RebootAlways && !s.RebootedEarlier
	mayRunIntoReboot := s.RebootLine && s.FailureGoesOn
	switch {
	case len(slices.Compact(slices.Sorted(slices.Values(verbs)))) != len(verbs):
		return "an action is taken twice"
	case ending.IsSuccess() && !succeeded:
		return "a valid status does not succeed"
	case ending == Failed && len(verbs) > 1 && !mayRunIntoReboot, ending == Failed && last.Do != Fail:
		return "a bad status does not fail at once"
	case last.Do == Fail && mayRunIntoReboot && ending != LostWithHost && !looked:
		return "a step may follow a failed reboot line that was not watched"
	case last.Do == Fail && mayRunIntoReboot && looked && w.host == GoingDown && !did(Await) && last.Login < HostAway:
		return "the step after a failure may run on the old boot"
	case unknown && succeeded && !s.AllowsLoss():
		return "an unknown outcome succeeds unasked"
	case ending == Signalled && succeeded && w.host != GoingDown:
		return "a signal succeeds without a shutdown"
	case last.Do == Repeat && ending != AsksForRepeat && ending != SentByLastRun:
		return "a script runs again unasked"
	case did(Reboot) && (unknown && !foundFinished || seenLeaving || s.Reboot == plan.RebootNever && ending != AsksForRepeat):
		return "a reboot is sent unasked, on top of another or under a script"
	case (did(Reboot) || wantsReboot) && !did(Await):
		return "a reboot is not waited for"
	case succeeded && seenLeaving && !did(Await) && last.Login < HostAway:
		return "the next step may run on the old boot"
	case last.Login == HostAway && s.ExpectDisconnect && s.Last:
		return "expect_disconnect lets the host stay away"
	case ending == Lost && succeeded && did(Watch) && w.fate == FailedUnseen:
		return "a bad status that was found later succeeds"
	case ending == Lost && succeeded && sameBoot && w.fate == HungUp:
		return "a script that was hung up on succeeds"
	case ending == Lost && recorded && sameBoot && !slices.Contains([]Fate{Finished, Killed, NoStatus}, w.fate):
		return "a script that may not have ended is recorded as done"
	case ending == Lost && succeeded && sameBoot && w.fate != Finished && last.Because < CutShort:
		return "a script that did not finish succeeds without a warning"
	case ending == Lost && recorded && !foundFinished && s.Reboot == plan.RebootAlways && !s.RebootLine && !s.ExpectDisconnect:
		return "a script that a reboot cut short is recorded as done"
	case s.SuccessIsFinal && succeeded && last.Proof == Unprovable && (!did(Await) || !s.RebootLine && !s.ExpectDisconnect):
		return "a success that is final is in doubt"
	case ending == Lost && recorded && w.reachable && !looked:
		return "a lost script is recorded as done unseen"
	case foundFinished && s.AllowsLoss() && sameBoot && s.Reboot == plan.RebootIfRequired && s.Last && !s.RebootedEarlier && !did(AskIfRequired):
		return "the host is not asked whether it needs a reboot"
	case ending == Succeeded && s.RebootLine && !did(SeeOff) && !did(Watch):
		return "a reboot line is not watched"
	}
	return ""
}
