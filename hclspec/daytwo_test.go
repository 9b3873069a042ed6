package hclspec_test

import (
	"os"
	"strings"
	"testing"

	"tfprov/hclspec"
	"tfprov/hclspec/plan"
)

var dayTwoMistakes = map[string]string{
	"on_change": `
provisioner "reboot" { name = "conf" }
provisioner "wait" { name = "up" }
provisioner "reboot" { name = "twice" }
provisioner "reboot" { name = "twice" }
provisioner "reboot" { on_change = ["cnof"] }  #! Did you mean "conf"?
provisioner "reboot" { on_change = ["x"] }     #! Named so far: conf, up, twice
provisioner "reboot" { on_change = ["later"] } #! Move this one below it
provisioner "reboot" { on_change = ["twice"] } #! are both named "twice"
provisioner "reboot" { on_change = ["up"] }    #! which changes nothing
provisioner "reboot" {
  name      = "later"
  on_change = ["later"] #! this step itself
}`,
	"a name listed twice": `
provisioner "reboot" { name = "conf" }
provisioner "reboot" { on_change = ["conf", "conf"] } #! listed twice
provisioner "reboot" { on_change = "conf" }           #! Put a single element in brackets`,
	"keywords": `
provisioner "reboot" { when = failed } #! create, destroy, failure or always`,
	"destroy steps": `
provisioner "reboot" {
  when      = destroy
  once      = true #! needs the run record
  on_change = []   #! needs the run record
}`,
	"captured values": `
provisioner "local-exec" {
  command = "x"
  capture = "v"
}
provisioner "reboot" { triggers = captured.v }     #! cannot use a captured value
provisioner "reboot" { once = captured.v == "no" } #! cannot use a captured value`,
	"a value that is captured once": `
provisioner "local-exec" {
  command = "x"
  capture = "v"
  once    = true #! needs "v" in later runs too
}
provisioner "local-exec" { command = captured.v }`,
	"files": `
provisioner "file" {
  content          = "x"
  destination      = "d"
  validate_command = "date +%%s %systemroot%" #! It has no %s
  purge            = true        #! content is a single file
}
provisioner "file" {
  source           = "folder"
  destination      = "d"
  validate_command = "check %s" #! "folder" is a folder
}
provisioner "file" {
  source      = "folder/file"
  destination = "d"
  purge       = true #! is a single file
}
provisioner "file" {
  source      = "folder/"
  destination = "/home/ops/" #! refused for a root or home directory
  purge       = true
}
provisioner "file" {
  source      = "folder/"
  destination = "d"
  exclude     = ["[a", "/var/x", "!keep"] #! is not a pattern #! names nothing inside #! .gitignore
}
provisioner "file" {
  source      = "folder/"
  destination = "d"
  purge       = true
  exclude     = ["folder/uploads"] #! would not keep purge from "uploads"
}
provisioner "file" {
  source          = "s"
  destination     = "d"
  direction       = "download"
  purge           = true  #! Only an upload
  follow_symlinks = false #! Only an upload
}`,
	"scripts": `
provisioner "remote-exec" {
  inline    = ["x"]
  sudo      = false
  sudo_user = "postgres"          #! needs sudo
  args      = [sensitive("word")] #! Pass that value in environment
}
provisioner "remote-exec" {
  inline    = ["x"]
  sudo_user = "-s"        #! not a user's name
  args      = [null, "b"] #! would move those after it
}
provisioner "remote-exec" {
  inline    = ["x"]
  sudo_user = "" #! would run as the login
}`,
	"Windows": `
target "w" {
  connection { type = "winrm" }
  provisioner "remote-exec" {
    inline    = ["x"]
    sudo_user = "u" #! A Windows host cannot honour sudo_user
    args      = ["say \"hi\""] #! cmd cannot pass a double quote
  }
  provisioner "file" {
    source          = "folder/"
    destination     = "C:\\" #! refused for a root or home directory
    purge           = true
    follow_symlinks = false #! mklink
  }
}`,
	"Ansible's names": `
provisioner "file" {
  content     = "x"
  destination = "d"
  become      = true     #! write sudo = true
  mode        = "0644"   #! write permissions = "0644"
  notify      = "reload" #! on_change = ["conf"] on the later step
  run_once    = true     #! a target of its own
  become_user = "app"    #! is sudo_user here. It belongs in provisioner "remote-exec"
}`,
}

func TestDayTwoMistakes(t *testing.T) {
	for name, source := range dayTwoMistakes {
		t.Run(name, func(t *testing.T) {
			enter(t, files{"main.prov.hcl": source + usedHost, "folder/file": ""})
			wantMarked(t, source, hclspec.NewLoader(hclspec.Options{}).Validate())
			wantMarked(t, source, diagsHere(t, hclspec.Options{Destroy: strings.Contains(source, "= destroy")}))
		})
	}
}

func TestPurgeRefusesAnEmptySource(t *testing.T) {
	source := `
provisioner "file" {
  source      = "site/" #! has no file to send
  destination = "d"
  purge       = true
  exclude     = ["**/*.log"]
}`
	enter(t, mainFile(source+anyHost))
	write(t, "site/empty/x", "")
	write(t, "site/empty/x.log", "")
	planHere(t, hclspec.Options{})
	if err := os.Remove("site/empty/x"); err != nil {
		t.Fatal(err)
	}
	wantMarked(t, source, diagsHere(t, hclspec.Options{}))
}

func TestOnChangeTakesNamesThatOnlyAPlanKnows(t *testing.T) {
	enter(t, mainFile(anyHost+`
variable "sites" { default = ["a", "b"] }
variable "new" { default = true }
dynamic "provisioner" {
  for_each = var.sites
  labels   = ["reboot"]
  content { name = "site ${provisioner.value}" }
}
provisioner "reboot" {
  name    = "either"
  enabled = var.new
}
provisioner "reboot" {
  name    = "either"
  enabled = !var.new
}
provisioner "reboot" {
  when      = always
  on_change = concat(["either", "site a"], [for s in slice(var.sites, 1, 2) : "site ${s}"])
}`))
	wantDiags(t, hclspec.NewLoader(hclspec.Options{}).Validate())
	last := planHere(t, hclspec.Options{}).Targets[0].Instances[0].Steps[4]
	equal(t, last.OnChange, []string{"either", "site a", "site b"})
	equal(t, last.When, plan.WhenAlways)
}

func TestOnceLeavesThePendingStepTheSame(t *testing.T) {
	identity := func(argument string) string {
		p := planOf(t, anyHost+"provisioner \"local-exec\" {\ncommand = \"x\"\ncapture = \"v\"\n}\nprovisioner \"local-exec\" {\ncommand = captured.v\n"+argument+"\n}", hclspec.Options{})
		return p.Targets[0].Instances[0].Steps[1].Pending.Identity
	}
	equal(t, identity("once = true"), identity(""))
	for _, argument := range []string{"when = always", "triggers = 1", "on_change = []"} {
		if identity(argument) == identity("") {
			t.Errorf("%s does not count", argument)
		}
	}
}
