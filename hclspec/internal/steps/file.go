package steps

import (
	"io/fs"
	"regexp"
	"strconv"

	"tfprov/hclspec/plan"
)

var (
	octalMode = regexp.MustCompile(`^0?[0-7]{3,4}$`)
	// accountName admits directory services' names, such as `CORP\domain users`,
	// but nothing that chown would take for an option or for two names.
	accountName = regexp.MustCompile(`^[^-:/\s[:cntrl:]][^:/[:cntrl:]]*$`)
)

func (r *reader) file(windows bool) *plan.File {
	f := &plan.File{
		Content:     r.raw("content"),
		Destination: r.required("destination"),
		Download:    r.oneOf("direction", "upload", "download") == "download",
		Sudo:        r.flag("sudo"),
		Owner:       r.account("owner"),
		Group:       r.account("group"),
		Sensitive:   r.Args["content"].Sensitive || r.Args["source"].Sensitive,

		ValidateCommand: r.validateCommand(),
		Exclude:         r.exclude(),
		Purge:           r.flag("purge"),
		KeepLinks:       !r.flagOr("follow_symlinks", true),
	}
	r.permissions(f)
	if f.Download {
		r.download(f)
	} else {
		r.exactlyOne("source", "content")
		if _, ok := r.value("source"); ok {
			f.Source = r.required("source")
		}
		if !r.unknown("direction") {
			f.Source = r.localPath("source", f.Source)
		}
		r.checkUpload(f, windows)
	}
	if windows {
		r.fileOnWindows(f)
	}
	return f
}

func (r *reader) download(f *plan.File) {
	if r.set("content") {
		r.conflict("content", "A download takes its bytes from the host: give source instead of content.")
	} else {
		f.Source = r.required("source")
	}
	f.Destination = r.localPath("destination", f.Destination)
	for _, name := range []string{"owner", "group"} {
		if r.given(name) {
			r.conflict(name, "A downloaded file belongs to the user who runs tfprov. Remove %s.", name)
		}
	}
	for _, name := range uploadOnly(f) {
		r.conflict(name, "Only an upload takes %s. Remove it.", name)
	}
}

func (r *reader) fileOnWindows(f *plan.File) {
	for _, name := range []string{"permissions", "owner", "group"} {
		if r.given(name) {
			r.notOnWindows(name, "Set the file's access list in a later step, with icacls.")
		}
	}
	if f.Sudo {
		r.notOnWindows("sudo", "Log in as an administrator instead.")
	}
	if f.KeepLinks && !f.Download {
		r.notOnWindows("follow_symlinks", "Make the links in a later step, with mklink.")
	}
}

func (r *reader) permissions(f *plan.File) {
	switch text := r.raw("permissions"); {
	case text == "":
	case text == "preserve":
		f.PreserveMode = true
	case octalMode.MatchString(text):
		bits, _ := strconv.ParseUint(text, 8, 32) // The pattern admits nothing that fails.
		f.Mode = new(fs.FileMode(bits))
	default:
		r.invalid("permissions", `%q is not a mode. Write three or four octal digits in quotes, such as "0600", or "preserve".`, text)
	}
}

func (r *reader) account(name string) string {
	text := r.raw(name)
	if text != "" && !accountName.MatchString(text) {
		r.invalid(name, "%q is not a name or a number. It cannot start with a dash or hold a colon; owner and group are separate arguments.", text)
	}
	return text
}
