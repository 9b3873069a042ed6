//go:build unix

package terminal

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func (*Terminal) watchSize(ctx context.Context, changed func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGWINCH)
	go func() {
		defer signal.Stop(signals)
		for {
			select {
			case <-ctx.Done():
				return
			case <-signals:
				changed()
			}
		}
	}()
}
