// Package conformance is the one test suite that every [transport.Host] must pass.
package conformance

import (
	"context"
	"testing"

	"tfprov/runner/internal/transport"
)

// Subject is an implementation of [transport.Host] on one kind of machine.
type Subject struct {
	// Start gives a machine to one test, and ends it with that test.
	Start   func(t *testing.T) *Machine
	Dialect Dialect
	// Terminal is set if scripts can have a PTY.
	Terminal bool
	// Skip gives, by name, the reason why a test cannot run on this kind of machine.
	Skip map[string]string
}

// Machine is a running host. Names are slash-separated and relative to Dir.
type Machine struct {
	// Connect makes one attempt to log in. A frozen link must count as dead
	// within about ten seconds.
	Connect func(ctx context.Context, login transport.Login) (transport.Host, error)
	// Cut resets the open connections, and Freeze makes them mute for ever.
	// New connections work after either.
	Cut, Freeze func()
	// Boots counts the boots so far.
	Boots func() int

	// Dir is an empty directory that the user may write, as the host names it.
	// The suite adds "/" and a name to it. Home is the user's home directory,
	// as a name relative to Dir, such as "..".
	Dir, Home string
	// Local returns a path at which this process can read a name.
	Local func(name string) string
	// WriteFile writes a file that the user owns, and its missing parents.
	WriteFile func(name, content string) error
	// Leftovers lists what tfprov has on the host, apart from its records.
	Leftovers func() []string
	// UploadsContents is set if a directory is uploaded as its contents with or
	// without a final slash, as Terraform does over WinRM.
	UploadsContents bool
}

// Dialect writes lines of script, which the suite joins with "\n". Texts are
// words of ASCII, and paths are as the host names them.
type Dialect struct {
	// Interpreter is [transport.Script.Interpreter].
	Interpreter []string
	// Print and PrintError write a line to standard output and standard error.
	Print, PrintError func(text string) string
	// Count prints the lines 1 to n.
	Count func(n int) string
	// PrintVariable prints the value of an environment variable, and a line ending.
	PrintVariable func(name string) string
	// Exit ends the script with a code.
	Exit func(code int) string
	// Fail is a command that fails, but does not end the script by itself.
	Fail string
	// Append adds a line to a file.
	Append func(path, text string) string
	// Await waits until a file exists.
	Await func(path string) string
	// Tick runs a child process that adds to a file several times a second for
	// ever, and waits for it.
	Tick func(path string) string
	// PrintArguments prints each argument in square brackets, and a line ending.
	// It is empty if scripts have none.
	PrintArguments string
	// Validator is a validate_command that prints the staged file and exits with a
	// code, and TickingValidator one that does as Tick. They are nil if a
	// validate_command is in this dialect, and it has "cat" and "; ".
	Validator        func(code int) string
	TickingValidator func(path string) string
	// Values are values of environment variables that the dialect can print
	// exactly. Nil means the suite's own, which have quotes, line breaks and more.
	Values []string
}

// Run runs the suite, each test on a machine of its own.
func Run(t *testing.T, s Subject) {
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if reason, skip := s.Skip[test.name]; skip {
				t.Skip(reason)
			}
			t.Parallel()
			test.run(newTrial(t, s))
		})
	}
}

var tests = []struct {
	name string
	run  func(*trial)
}{
	{"ExitCodes", exitCodes},
	{"Output", output},
	{"Streams", streams},
	{"Environment", environment},
	{"Arguments", arguments},
	{"Errexit", errexit},
	{"FailingWriter", failingWriter},
	{"StatusBesideRun", statusBesideRun},

	{"LostByCut", func(t *trial) { lostLink(t, t.Cut) }},
	{"LostByFreeze", func(t *trial) { lostLink(t, t.Freeze) }},
	{"OutlivesLink", outlivesLink},
	{"NeverStarted", neverStarted},
	{"InspectBars", inspectBars},
	{"Kill", kill},
	{"KillFromLaterLogin", killFromLaterLogin},
	{"Resumable", resumable},
	{"ResumableEndsUnseen", resumableEndsUnseen},
	{"ResumableKill", resumableKill},
	{"Reboot", reboot},
	{"RebootRefused", rebootRefused},
	{"FollowAfterReboot", followAfterReboot},

	{"UploadLayout", uploadLayout},
	{"UploadContents", uploadContents},
	{"UploadRefused", uploadRefused},
	{"UploadInterrupted", uploadInterrupted},
	{"UploadChangingSource", uploadChangingSource},
	{"UploadSideBySide", uploadSideBySide},
	{"DownloadFetched", downloadFetched},
	{"DownloadLayout", downloadLayout},
	{"DownloadContents", downloadContents},
	{"DownloadInterrupted", downloadInterrupted},

	{"UploadChanges", uploadChanges},
	{"BeforeChange", beforeChange},
	{"Purge", purge},
	{"PurgeAfterFailure", purgeAfterFailure},
	{"PurgeRefused", purgeRefused},
	{"ValidateCommand", validateCommand},
	{"ValidateInterrupted", validateInterrupted},
	{"Compare", compare},

	{"Record", record},
	{"RecordLock", recordLock},
	{"RecordLockIsSeen", recordLockIsSeen},
	{"RecordNamedByMachine", recordNamedByMachine},
	{"SharedLock", sharedLock},
	{"RecordLockedByScript", recordLockedByScript},
	{"ScriptRecord", scriptRecord},
	{"ScriptRecordUnseen", scriptRecordUnseen},
	{"Close", closing},
	{"Sweep", sweep},
}
