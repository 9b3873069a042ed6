package step

import (
	"context"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/reboot"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/transport"
)

// rebootHost is provisioner "reboot".
func rebootHost(ctx context.Context, t try) error {
	args := t.step.Reboot
	watch := t.host.newWatch(args.Options)
	if err := beginReboot(ctx, t, watch); err != nil {
		return err
	}
	found, err := watch.Observe(ctx, reboot.Aftermath{})
	if err != nil {
		return err
	}
	if !found.Leaving && args.IfRequired {
		required, err := watch.Required(ctx)
		if err != nil || !required {
			return err
		}
	}
	t.entry.MayChange(ctx)
	t.entry.Changed()
	t.entry.MayReboot()
	t.entry.Set(ctx, record.Waiting, watch.Before())
	switch {
	case found.Leaving:
	case args.LocalCommand != "":
		err = rebootFromHere(ctx, t, watch)
	default:
		err = t.host.sendReboot(ctx, watch)
	}
	if err != nil {
		return err
	}
	return failure.Unrepeatable(t.host.awaitBoot(ctx, watch))
}

// beginReboot notes the boot to leave, which an earlier run or try may have chosen.
func beginReboot(ctx context.Context, t try, watch *reboot.Watch) error {
	if recorded := t.entry.Recorded(); recorded.State == record.Waiting {
		watch.BeginAt(recorded.BootBefore())
		return nil
	}
	return t.host.despiteShutdown(ctx, watch.Timeout(), func() error {
		return t.host.session.Do(ctx, "The host did not answer", func(transport.Host) error { return watch.Begin(ctx) })
	})
}

func rebootFromHere(ctx context.Context, t try, watch *reboot.Watch) error {
	send, err := watch.TakeTurn(ctx, t.host.pass)
	if !send || err != nil {
		return err
	}
	ctx, cancel := watch.Bound(ctx, "host did not reboot", "local_command")
	defer cancel()
	// The command may cut the power, so what earlier steps wrote must be on disk.
	if conn := t.step.Connection; conn.Platform == plan.Unix && t.host.session.Current() != nil {
		bounded, cancel := context.WithTimeout(ctx, conn.KeepaliveTimeout)
		_, _ = t.host.session.Probe(bounded, "sync")
		cancel()
	}
	t.host.leaving = watch
	return runLocal(ctx, t, &plan.LocalExec{Command: t.step.Reboot.LocalCommand, ValidExitCodes: []int{0}})
}
