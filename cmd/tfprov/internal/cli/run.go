package cli

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/cmd/tfprov/internal/view"
	"tfprov/hclspec"
	"tfprov/hclspec/plan"
	"tfprov/runner"
	"tfprov/runner/event"
)

func (a *app) run(ctx context.Context) error { return a.withPlan(ctx, a.loader.Plan, a.carryOut) }

func (a *app) plan(ctx context.Context) error { return a.withPlan(ctx, a.loader.Plan, a.preview) }

func (a *app) withPlan(ctx context.Context, build func(context.Context) (*plan.Plan, hcl.Diagnostics), use func(context.Context, *plan.Plan) error) error {
	var p *plan.Plan
	if err := a.load(ctx, func() (diags hcl.Diagnostics) {
		p, diags = build(ctx)
		return diags
	}); err != nil {
		return err
	}
	a.view().Variables(a.loader.RootVariables())
	return use(ctx, p)
}

func (a *app) validate(ctx context.Context) error {
	var diags hcl.Diagnostics
	err := a.load(ctx, func() hcl.Diagnostics {
		diags = a.loader.Validate()
		return diags
	})
	if err == nil || errors.Is(err, errReported) {
		a.view().Validated(diags)
	}
	return err
}

func (a *app) rerun(ctx context.Context) error {
	switch s := &a.settings; {
	case s.detailedExitCode && !s.planOnly:
		return problem("Conflicting flags", "-detailed-exitcode needs -plan.")
	case s.list && len(a.args) > 0:
		return problem("Too many arguments", "-list takes no address.")
	case s.list:
		return a.listRerunnable(ctx)
	case len(a.args) == 0:
		return problem("Missing address", `Name a resource or a module, as in "tfprov rerun aws_instance.web". "tfprov rerun -list" shows what can be run.`)
	}
	use := a.carryOut
	if a.settings.planOnly {
		use = a.preview
	}
	return a.withPlan(ctx, func(ctx context.Context) (*plan.Plan, hcl.Diagnostics) { return a.loader.Rerun(ctx, a.args) }, use)
}

func (a *app) listRerunnable(ctx context.Context) error {
	var resources []hclspec.Rerunnable
	if err := a.load(ctx, func() (diags hcl.Diagnostics) {
		resources, diags = a.loader.ListRerunnable(ctx)
		return diags
	}); err != nil {
		return err
	}
	a.view().Rerunnable(resources)
	return nil
}

func (a *app) carryOut(ctx context.Context, p *plan.Plan) error {
	// A wide run holds much and allocates little, so collecting sooner is cheap.
	if a.settings.run.Parallelism > 100 && os.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(50))
	}
	v := a.view()
	var finished event.RunFinished
	err := runner.Run(ctx, p, a.settings.run, func(e event.Event) {
		if last, ok := e.(event.RunFinished); ok {
			finished = last
		}
		v.Event(e)
	})
	if finished.Failed == 0 && !finished.Interrupted {
		return err
	}
	v.Retry(a.retry())
	return errReported
}

func (a *app) preview(ctx context.Context, p *plan.Plan) error {
	var (
		verdicts map[*plan.Instance]runner.Verdict
		err      error
	)
	if opts := a.settings.run; opts.Changed || opts.Resume {
		verdicts, err = runner.Preview(ctx, p, opts, a.view().Event)
	}
	if ctx.Err() != nil {
		return errors.Join(ctx.Err(), err)
	}
	work := a.view().Plan(p, verdicts)
	switch {
	case err != nil:
		// The error may quote a host, which must not start a line of its own.
		return problem("Cannot tell what would be skipped", strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "\n  "))
	case work && a.settings.detailedExitCode:
		return errWorkPlanned
	}
	return nil
}

// retry returns this command line as it would go on after a failure. It leaves
// out the values of -var, which may be secret.
func (a *app) retry() view.Retry {
	s := &a.settings
	r := view.Retry{Command: []string{"tfprov", a.command.name}, Resumes: !s.run.NoRecord && !s.load.Destroy}
	if r.Resumes {
		r.Command = append(r.Command, "-resume")
	}
	var variables []string
	for _, given := range s.given {
		switch word := "-" + given.flag.name; {
		case given.flag == resumeFlag || given.flag == changedFlag:
		case given.flag == varFlag:
			name, _, _ := strings.Cut(given.value, "=")
			variables = append(variables, name)
		case given.flag.value == "" && given.value == "true":
			r.Command = append(r.Command, word)
		default:
			r.Command = append(r.Command, word+"="+given.value)
		}
	}
	if slices.ContainsFunc(a.args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		r.Command = append(r.Command, "--")
	}
	r.Command = append(r.Command, a.args...)

	if len(variables) > 0 {
		r.Needs = append(r.Needs, "-var flags ("+strings.Join(variables, ", ")+")")
	}
	if s.load.Outputs == "-" || s.load.State == "-" {
		r.Needs = append(r.Needs, "standard input")
	}
	if os.Getenv("TFPROV_SELF") != "" {
		r.Needs = append(r.Needs, "TFPROV_SELF")
	}
	return r
}
