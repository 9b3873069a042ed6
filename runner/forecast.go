package runner

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner/internal/difference"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

// alreadyDone is how a preview words [doneLastRun].
const alreadyDone = "already done"

const unlessFilesChange = "unless an earlier step changes the files"

// likelihood is whether a step would change anything.
type likelihood int

const (
	never likelihood = iota
	// unlikely means never, unless an earlier step does what cannot be foreseen.
	unlikely
	maybe
	surely
)

// forecaster takes an instance through its steps as a run would, and runs none.
type forecaster struct {
	in *instance
	// isCaptured reports whether the run would capture a value of another instance.
	isCaptured func(plan.CaptureRef) bool
	// unasked is set if the instance's hosts cannot be asked before an apply.
	unasked bool

	// changes holds the steps so far, by name.
	changes map[string]likelihood
	// mayHaveActed is set once a step would have done what cannot be foreseen.
	mayHaveActed bool
	// written holds what the uploads so far would have changed.
	written []hostPath
}

type hostPath struct {
	account record.Account
	path    string
}

// note keeps how likely a step is to change anything. An include is as likely as its likeliest step.
func (f *forecaster) note(step *plan.Step, changes likelihood) {
	for _, name := range step.Names() {
		f.changes[name] = max(f.changes[name], changes)
	}
}

func (f *forecaster) turn(ctx context.Context, i int, doneBefore bool) (Forecast, error) {
	in, step := f.in, f.in.plan.Steps[i]
	in.report.Enter(i, step)
	s, due := in.standing(i, doneBefore), never
	for _, name := range step.OnChange {
		due = max(due, f.changes[name])
	}
	var condition string
	if due == maybe && !s.owed && !s.force && !s.underWay {
		condition = "if a step that it watches changes anything"
	}
	// A record that has not been read may hold a debt.
	if f.unasked && step.OnChange != nil && due < maybe && !s.force {
		due, condition = maybe, "if it is owed"
	}
	s.owed = s.owed || due >= maybe
	why, askOnce := excuseFor(step, s)
	if askOnce {
		var doubt string
		why, doubt = f.once(ctx, i)
		condition = joinConditions(condition, doubt)
	}
	switch {
	case why == doneLastRun:
		return Forecast{Skipped: alreadyDone}, nil
	case why == noChange && due == unlikely:
		f.note(step, unlikely)
		return Forecast{Skipped: string(why), Condition: unlessFilesChange}, nil
	case why != noExcuse:
		return Forecast{Skipped: string(why)}, nil
	}
	forecast, changes, err := f.effect(ctx, i)
	if condition != "" || step.Pending != nil {
		changes = min(changes, maybe)
	}
	if forecast.Condition != unlessFilesChange {
		forecast.Condition = joinConditions(condition, forecast.Condition)
	}
	f.note(step, changes)
	return forecast, err
}

func joinConditions(conditions ...string) string {
	return strings.Join(slices.DeleteFunc(conditions, func(c string) bool { return c == "" }), ", and ")
}

// once gives the excuse of a step with "once", or the condition on which it would run.
func (f *forecaster) once(ctx context.Context, i int) (why excuse, condition string) {
	in, step := f.in, f.in.plan.Steps[i]
	switch {
	case step.NewHost != "":
		return noExcuse, ""
	case step.AwaitsApply():
		return noExcuse, "unless it has succeeded before with the values that the apply gives"
	case !in.hasRecord || in.hasUnknownHost(step) || in.journal.Unchecked(i) != nil:
		return noExcuse, "unless its host, which cannot be asked yet, shows it as done"
	case in.journal.ReadMark(ctx, i).State != record.Done:
		return noExcuse, ""
	case f.takesNewValue(step):
		return noExcuse, "if a value that it takes from another instance has changed"
	}
	return doneOnce, ""
}

// takesNewValue reports whether a step needs a value that another instance would capture anew.
func (f *forecaster) takesNewValue(step *plan.Step) bool {
	isNew := func(ref plan.CaptureRef) bool { return ref.Instance != f.in.plan && f.isCaptured(ref) }
	return needsAny(step, isNew)
}

// effect foresees what step i would do if it ran.
func (f *forecaster) effect(ctx context.Context, i int) (Forecast, likelihood, error) {
	step := f.in.plan.Steps[i]
	if f.compares(step) {
		forecast, err := f.compare(ctx, i)
		switch {
		case !forecast.Compared:
			return forecast, maybe, err
		case len(forecast.Differences) > 0:
			return forecast, surely, err
		case f.mayHaveActed:
			forecast.Condition = unlessFilesChange
			return forecast, unlikely, err
		}
		return forecast, never, err
	}
	f.mayHaveActed = f.mayHaveActed || step.Kind != plan.KindWait
	if step.Kind == plan.KindFile || step.Reboot != nil && step.Reboot.IfRequired {
		return Forecast{}, maybe, nil
	}
	return Forecast{}, surely, nil
}

func (f *forecaster) compares(step *plan.Step) bool {
	return f.in.opts.Diff && !f.unasked && step.File != nil && !step.File.Download
}

// compare holds the upload of step i against its host. What an earlier step may yet
// mend, such as a missing source or login, only leaves it uncompared.
func (f *forecaster) compare(ctx context.Context, i int) (Forecast, error) {
	in, step := f.in, f.in.plan.Steps[i]
	in.report.Enter(i, step)
	file := *step.File
	file.Sensitive = file.Sensitive || in.journal.HeldSecret(file.Destination)
	job := &transport.Transfer{File: &file, Warn: in.report.Warn}
	if step.SuppressOutput {
		job.Warn = func(string) {}
	}
	source, found, err := f.ask(ctx, step, job)
	if err != nil && f.mayHaveActed && ctx.Err() == nil {
		in.report.Warn(fmt.Sprintf("Step %d cannot be compared before the earlier ones have run: %s", i+1, in.report.Failure(err, nil, step.SuppressOutput).Detail))
		return Forecast{}, nil
	}
	if err != nil {
		return Forecast{}, fmt.Errorf("step %d cannot be compared: %w", i+1, err)
	}
	root := hostPath{record.AccountOf(step.Connection), path.Clean(job.Root)}
	// The host does not show what an earlier upload would make of the same files.
	isNew := slices.ContainsFunc(found, func(d transport.Difference) bool { return d.Path == "." && d.Kind == transport.Created })
	overlaps := slices.ContainsFunc(f.written, func(earlier hostPath) bool { return earlier.touches(root, source, file.Purge || isNew) })
	forecast := Forecast{Compared: !overlaps}
	for _, d := range difference.Describe(&file, shownRoot(step, job.Root), source, found, in.secrets) {
		forecast.Differences = append(forecast.Differences, Difference(d))
	}
	for _, d := range found {
		f.written = append(f.written, hostPath{root.account, path.Join(root.path, d.Path)})
	}
	if overlaps {
		forecast.Condition = "over what an earlier step changes there"
	}
	return forecast, nil
}

// shownRoot hides a destination that may hold a secret too short to mask.
func shownRoot(step *plan.Step, root string) string {
	isHidden := func(a plan.Argument) bool {
		return a.Name == "destination" && strings.Contains(a.Value, secret.Placeholder)
	}
	if step.SuppressOutput && slices.ContainsFunc(step.Arguments, isHidden) {
		return secret.Placeholder
	}
	return root
}

func (f *forecaster) ask(ctx context.Context, step *plan.Step, job *transport.Transfer) (*files.Source, []transport.Difference, error) {
	source, err := files.List(step.File)
	if err != nil {
		return nil, nil, err
	}
	s := f.in.logins.Begin(ctx, step.Connection)
	if f.mayHaveActed {
		if err := s.TryLogin(ctx); err != nil {
			return nil, nil, &session.LoginError{Last: err}
		}
	}
	var found []transport.Difference
	err = s.Do(ctx, "The comparison was interrupted", func(host transport.Host) (err error) {
		found, err = host.Compare(ctx, job)
		return err
	})
	return source, found, err
}

// touches reports whether an upload to root would look at this path. With wholly set, it looks at all under root.
func (p hostPath) touches(root hostPath, source *files.Source, wholly bool) bool {
	if p.account.Host != root.account.Host || p.account.Port != root.account.Port {
		return false
	}
	rest, isInside := strings.CutPrefix(p.path, strings.TrimSuffix(root.path, "/")+"/")
	if !isInside {
		return p.path == root.path && !source.IsDir()
	}
	isSent := func(e files.Entry) bool { return e.Path == rest && !e.Dir }
	return wholly && !source.Excludes(rest) || slices.ContainsFunc(source.Entries, isSent)
}
