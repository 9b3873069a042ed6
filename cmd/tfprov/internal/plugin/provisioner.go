package plugin

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/cmd/tfprov/internal/plugin/tfplugin5"
	"tfprov/cmd/tfprov/internal/process"
	"tfprov/cmd/tfprov/internal/view"
	"tfprov/hclspec"
	"tfprov/hclspec/plan"
	"tfprov/runner"
	"tfprov/runner/event"
)

// provisioner serves one kind of step, to any number of resources at once.
type provisioner struct {
	tfplugin5.UnimplementedProvisionerServer
	kind plan.Kind
	// stopped interrupts the steps under way, and all that come later.
	stopped context.Context
	stop    context.CancelFunc
	// running is read-locked by each step.
	running sync.RWMutex
}

func newProvisioner(ctx context.Context, kind plan.Kind) *provisioner {
	p := &provisioner{kind: kind}
	p.stopped, p.stop = context.WithCancel(ctx)
	return p
}

// close interrupts the steps, and waits until they have cleaned up.
func (p *provisioner) close() {
	p.stop()
	p.running.Lock()
}

func (p *provisioner) Stop(context.Context, *tfplugin5.Empty) (*tfplugin5.Empty, error) {
	p.stop()
	return &tfplugin5.Empty{}, nil
}

func (p *provisioner) GetSchema(context.Context, *tfplugin5.Empty) (*tfplugin5.SchemaResponse, error) {
	block, err := encodeBlock(hclspec.StepType(p.kind))
	return &tfplugin5.SchemaResponse{Schema: &tfplugin5.Schema{Block: block}}, err
}

func (p *provisioner) ValidateProvisionerConfig(_ context.Context, request *tfplugin5.ValidateRequest) (*tfplugin5.ValidateResponse, error) {
	step, err := decodeValue(request.GetStep(), hclspec.StepType(p.kind))
	if err != nil {
		return nil, err
	}
	diags := hclspec.NewLoader(hclspec.Options{Environ: os.Environ()}).ValidateStep(p.kind, step)
	return &tfplugin5.ValidateResponse{Diagnostics: encodeDiagnostics(diags)}, nil
}

func (p *provisioner) ProvisionResource(request *tfplugin5.ProvisionRequest, stream tfplugin5.Provisioner_ProvisionResourceServer) error {
	p.running.RLock()
	defer p.running.RUnlock()
	step, stepErr := decodeValue(request.GetStep(), hclspec.StepType(p.kind))
	connection, connectionErr := decodeValue(request.GetConnection(), cty.Map(cty.String))
	if err := errors.Join(stepErr, connectionErr); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(p.stopped)
	defer cancel()
	defer context.AfterFunc(stream.Context(), cancel)()

	var sending sync.Mutex
	send := func(response *tfplugin5.ProvisionResponse) error {
		sending.Lock()
		defer sending.Unlock()
		return stream.Send(response)
	}
	failures := p.provision(ctx, step, connection, func(line string) {
		_ = send(&tfplugin5.ProvisionResponse{Output: line}) // A broken stream ends ctx.
	})
	if len(failures) == 0 {
		return nil
	}
	// Terraform stops reading here, so no warning may come as a diagnostic before it.
	return send(&tfplugin5.ProvisionResponse{Diagnostics: encodeDiagnostics(failures)})
}

// provision plans and runs a step. It returns errors unless that has succeeded.
func (p *provisioner) provision(ctx context.Context, step, connection cty.Value, output func(line string)) hcl.Diagnostics {
	loader := hclspec.NewLoader(hclspec.Options{})
	v := &view.InApply{Kind: p.kind, Print: output, Secrets: loader.Secrets(), Color: process.AllowsColor()}
	planned, diags := loader.PlanStep(p.kind, step, connection)
	mistakes := v.Mistakes(diags)
	if len(mistakes) > 0 {
		return mistakes
	}
	// Terraform keeps on_failure to itself, and its state is the only record.
	options := runner.Options{NoRecord: true, CallerMayContinue: true, CallerRecordsSuccess: true}
	if wanted, _ := process.WantsTraces(); wanted {
		options.Log = v.Logger()
	}
	err := runner.Run(ctx, planned, options, v.Event)
	if err == nil {
		return nil
	}
	return hcl.Diagnostics{v.Failed(failureOf(err, step))}
}

func failureOf(err error, step cty.Value) event.Failure {
	failed, inStep := errors.AsType[*runner.InstanceError](err)
	if !inStep {
		return event.Failure{Cause: err.Error(), Detail: err.Error(), Plain: true}
	}
	failure := *failed.Failure
	// The runner quotes a connection freely, but these blocks are among the step's arguments.
	failure.Plain = failure.Plain && !hasBlocks(step)
	return failure
}

func hasBlocks(step cty.Value) bool {
	for _, value := range step.AsValueMap() {
		if value.Type().IsObjectType() && !value.IsNull() {
			return true
		}
	}
	return false
}
