package unix

import (
	"sync"
	"weak"
)

// ballast is memory that is never used, and so only makes the heap count as
// larger. The SSH library allocates for each packet, and a small heap would be
// collected for every few megabytes of a download.
type ballast [ballastSize]byte

const ballastSize = 16 << 20

var sharedBallast struct {
	sync.Mutex
	weak.Pointer[ballast]
}

// takeBallast returns the process's one ballast, which lasts while someone holds it.
func takeBallast() *ballast {
	sharedBallast.Lock()
	defer sharedBallast.Unlock()
	b := sharedBallast.Value()
	if b == nil {
		b = new(ballast)
		sharedBallast.Pointer = weak.Make(b)
	}
	return b
}
