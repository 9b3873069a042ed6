package ssh

import "bytes"

// isDropbear reports whether the server needs its sessions opened with care.
//
// Whenever a command exits, Dropbear 2022.83 closes every session that has no
// command yet. It still runs an exec that crosses that close, but unseen, so
// the command is lost and must not be sent again. Sessions are therefore opened
// at the last moment, when no other command is about to exit.
func (l *link) isDropbear() bool {
	return bytes.HasPrefix(l.conn.ServerVersion(), []byte("SSH-2.0-dropbear"))
}
