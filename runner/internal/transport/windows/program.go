package windows

import (
	"embed"
	"encoding/base64"
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

//go:embed ps/*.ps1
var sources embed.FS

// commandLine starts every command. It holds no quote and nothing of the
// user's, so it reads the same to cmd and to PowerShell.
var commandLine = "powershell -NoProfile -NonInteractive -ExecutionPolicy Bypass -InputFormat None -EncodedCommand " +
	encodeCommand(source("bootstrap"))

// A routine is a PowerShell function and the files that it needs beside
// wire.ps1 and disk.ps1.
type routine struct {
	function string
	files    []string
}

var (
	sendFacts          = routine{"Send-Facts", []string{"machine", "job", "session", "login"}}
	invokeKeeper       = routine{"Invoke-Keeper", []string{"job", "session"}}
	closeSession       = routine{"Close-Session", []string{"job", "session"}}
	sendStatus         = routine{"Send-Status", []string{"machine"}}
	sendRebootRequired = routine{"Send-RebootRequired", []string{"machine"}}
	requestReboot      = routine{"Request-Reboot", []string{"reboot"}}
	abortShutdown      = routine{"Stop-ScheduledShutdown", []string{"reboot"}}
	invokeAttached     = routine{"Invoke-Attached", []string{"machine", "job", "supervise"}}
	invokeDetached     = routine{"Invoke-Detached", []string{"machine", "job", "supervise", "task"}}
	sendLog            = routine{"Send-Log", []string{"job", "task"}}
	sendFate           = routine{"Send-Fate", []string{"job"}}
	stopScript         = routine{"Stop-Script", []string{"job", "kill"}}
	sendSurvey         = routine{"Send-Survey", []string{"upload"}}
	receiveFiles       = routine{"Receive-Files", []string{"machine", "job", "upload"}}
	sendFiles          = routine{"Send-Files", []string{"machine", "download"}}
)

// program is the text that the bootstrap runs. Only its last line does
// anything, so one that was cut short is harmless.
func (r routine) program() string {
	text := source("wire") + source("disk")
	for _, name := range r.files {
		text += source(name)
	}
	return text + "Invoke-Request\n"
}

// source returns a file without its comment lines and indentation, which
// would cost round trips.
func source(name string) string {
	data, err := sources.ReadFile("ps/" + name + ".ps1")
	if err != nil {
		panic(err)
	}
	var text strings.Builder
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			text.WriteString(line + "\n")
		}
	}
	return text.String()
}

func encodeCommand(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return base64.StdEncoding.EncodeToString(data)
}
