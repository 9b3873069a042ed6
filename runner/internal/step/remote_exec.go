package step

import (
	"context"
	"fmt"
	"os"
	"strings"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/outcome"
	"tfprov/runner/internal/session"
)

func remoteExec(ctx context.Context, t try) error {
	sources, err := readScripts(t.step.RemoteExec)
	if err != nil {
		return err
	}
	if len(sources) == 0 {
		// Terraform connects all the same, and people use that to wait for a host.
		_, err := t.host.session.Host(ctx, session.Need{})
		return err
	}
	last := len(sources) - 1
	resumed, err := newScript(t, sources[last], true).resume(ctx)
	if resumed || err != nil {
		return err
	}
	rebooted := false
	for i, source := range sources {
		x := newScript(t, source, i == last)
		x.facts.RebootedEarlier = rebooted
		found, err := x.run(ctx)
		if err != nil {
			return err
		}
		rebooted = rebooted || found.Host == outcome.Rebooted
	}
	return t.out.keep()
}

// source is the text of a script.
type source struct {
	// path is empty for inline.
	path string
	text []byte
}

func readScripts(args *plan.RemoteExec) ([]source, error) {
	var sources []source
	for _, path := range args.Scripts {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, &failure.Error{Cause: "script missing", Err: err, Detail: fmt.Sprintf("Failed to open script '%s': %s", path, err)}
		}
		sources = append(sources, source{path: path, text: text})
	}
	if len(args.Inline) > 0 || len(sources) == 0 && args.Reboot != plan.RebootNever {
		sources = append(sources, source{text: []byte(strings.Join(args.Inline, "\n") + "\n")})
	}
	return sources, nil
}

func newScript(t try, src source, last bool) *script {
	args := t.step.RemoteExec
	rebootLine, _ := plan.RebootLine(string(src.text))
	return &script{
		source: src, args: args, host: t.host, entry: t.entry, out: t.out, report: t.report,
		watch: t.host.newWatch(args.RebootOptions),
		facts: outcome.Script{
			AllowMissingExitStatus: args.AllowMissingExitStatus,
			ExpectDisconnect:       args.ExpectDisconnect,
			Reboot:                 args.Reboot,
			Reconnect:              t.step.Reconnect != nil,
			FailureGoesOn:          t.failureGoesOn,
			SuccessIsFinal:         t.successIsFinal,
			RebootLine:             rebootLine > 0,
			PowersOff:              plan.PowersOff(string(src.text)),
			Last:                   last,
		},
	}
}
