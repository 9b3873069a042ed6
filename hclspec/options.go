package hclspec

import (
	"io"
	"time"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/plan"
)

// Options says what to load and what to select. Relative paths start at the
// process's working directory, which is also the Terraform root module.
type Options struct {
	// Paths are files, or folders whose *.prov.hcl files are read in name
	// order. None means the working directory.
	Paths []string
	// Vars are the -var and -var-file flags, in the order given.
	Vars []Var
	// Outputs and State name files to read in place of calling Terraform.
	// "-" is Stdin.
	Outputs, State string
	Stdin          io.Reader
	// TFPlan names a saved Terraform plan, or its JSON. The plan is then for after
	// that is applied, or under Destroy for the instances that it takes away.
	TFPlan string
	// Terraform is the program to call. Empty finds terraform or tofu on PATH.
	Terraform string
	// Waiting, if set, hears every ten seconds of a call of that program which
	// has not ended.
	Waiting func(call string, elapsed time.Duration)
	// Targets are addresses such as worker or worker["a"]. None selects all.
	Targets []string
	// Excludes are such addresses too, or for [Loader.Rerun] those of resources
	// and modules. What they name is taken out of the selection.
	Excludes []string
	Shard    Shard
	// Schedule, unless it is unset, takes the place of the files' own.
	Schedule plan.Schedule
	// MaskSteps makes [Loader.Hosts] add the sensitive values in the hosts' steps to [Loader.Secrets].
	MaskSteps bool
	// Destroy plans the steps marked "when = destroy", targets in reverse order.
	Destroy bool
	// HostKeyPolicy serves connections that set none. Empty means pin.
	HostKeyPolicy plan.HostKeyPolicy
	// Cwd is path.cwd: as in Terraform, the working directory before -chdir.
	// Empty means the present one.
	Cwd string
	// Environ is the environment, in the form of [os.Environ].
	Environ []string
}

func (o Options) sources() *inputs.Sources {
	return &inputs.Sources{
		Terraform:   &inputs.Terraform{Program: o.Terraform, Environ: o.Environ, Waiting: o.Waiting},
		OutputsPath: o.Outputs,
		StatePath:   o.State,
		PlanPath:    o.TFPlan,
		Stdin:       o.Stdin,
	}
}

func (o Options) check() hcl.Diagnostics {
	if s := o.Shard; s != (Shard{}) && (s.Index < 1 || s.Index > s.Count) {
		return diag.Error(hcl.Range{}, "Invalid shard", "There is no shard %d/%d: shards are counted from 1 up to their number.", s.Index, s.Count)
	}
	return nil
}

// Var is one -var or -var-file flag.
type Var struct {
	// File is set for -var-file.
	File bool
	// Text is the flag's value: NAME=VALUE, or a path.
	Text string
}

// Shard selects part Index, counted from 1, of Count parts. The zero value
// selects everything.
type Shard struct{ Index, Count int }

// VariableSource says where the value of a root module's variable came from.
type VariableSource struct {
	Name string
	// From is a phrase such as "-var", "terraform.tfvars" or "its default".
	From string
}

// Rerunnable is a resource instance in state whose block has provisioners.
type Rerunnable struct {
	Address string
	// Steps are the kinds of its provisioners, in order: those that run on
	// creation, or under [Options.Destroy] those that run on destruction.
	Steps []plan.Kind
}
