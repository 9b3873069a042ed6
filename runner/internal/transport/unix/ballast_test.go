package unix

import (
	"runtime"
	"testing"
)

func TestDownloadsShareOneBallast(t *testing.T) {
	first := takeBallast()
	runtime.GC()
	if takeBallast() != first {
		t.Error("a second ballast was made while the first was held")
	}
}
