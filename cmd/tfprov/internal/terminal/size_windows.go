package terminal

import (
	"context"
	"time"
)

// watchSize polls, since Windows has no signal for it.
func (t *Terminal) watchSize(ctx context.Context, changed func()) {
	go func() {
		ticker := time.NewTicker(200 * time.Millisecond)
		defer ticker.Stop()
		lastColumns, lastRows := t.Size()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			columns, rows := t.Size()
			if columns != lastColumns || rows != lastRows {
				lastColumns, lastRows = columns, rows
				changed()
			}
		}
	}()
}
