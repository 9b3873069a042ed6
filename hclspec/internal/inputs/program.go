package inputs

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"tfprov/hclspec/internal/textfile"
)

// A tool is one of the programs that can manage a folder, by its usual name.
type tool string

const (
	terraform  tool = "terraform"
	tofu       tool = "tofu"
	terragrunt tool = "terragrunt"
)

// toolOf tells a program by its name. It returns "" for a wrapper of another name.
func toolOf(program string) tool {
	name := strings.TrimPrefix(strings.ToLower(filepath.Base(program)), "open")
	for _, known := range []tool{terraform, tofu, terragrunt} {
		if strings.HasPrefix(name, string(known)) {
			return known
		}
	}
	return ""
}

// A choice is the program for a folder.
type choice struct {
	// tool is the one whose rules hold in the folder, even if it is missing.
	tool tool
	// path is absolute. It is empty if nothing can be called, and err says why.
	path string
	err  error
	// substitution, if set, tells the user why path is not the folder's own program.
	substitution string
	// guessed is set if nothing in the folder speaks for the program.
	guessed bool
}

func (t *Terraform) choice() choice { return t.chosen.get(t.choose) }

func (t *Terraform) findProgram() (string, error) { return t.choice().path, t.choice().err }

func (t *Terraform) choose() choice {
	if t.Program != "" {
		return named(t.Program, "the program given with -terraform")
	}
	if program := t.Getenv("TG_CTX_TF_PATH"); program != "" && isDownloadFolder(t.Dir) {
		return named(program, "the program that Terragrunt names to its hooks")
	}
	if !isUnit(t.Dir) {
		return t.chooseByFiles()
	}
	if path, err := lookPath(string(terragrunt)); err == nil {
		return choice{tool: terragrunt, path: path}
	}
	const missing = "the folder is a Terragrunt unit, and terragrunt is not on PATH"
	if !slices.ContainsFunc([]string{t.dataDir(), "terraform.tfstate", "terraform.tfstate.d"}, holds(t.Dir)) {
		return choice{tool: terragrunt, err: errors.New(missing + "; install it, or name a program with -terraform")}
	}
	inPlace := t.chooseByFiles()
	inPlace.substitution = missing + ", so terragrunt.hcl and its inputs are ignored"
	return inPlace
}

func named(program, role string) choice {
	path, err := lookPath(program)
	if err != nil {
		err = fmt.Errorf("%s cannot be run: %w", role, err)
	}
	return choice{tool: toolOf(program), path: path, err: err}
}

// chooseByFiles picks Terraform or OpenTofu. Each reads most of the other's
// state, so either stands in for the other.
func (t *Terraform) chooseByFiles() choice {
	owner, sign := t.owner()
	order := []tool{terraform, tofu}
	if owner == tofu {
		slices.Reverse(order)
	}
	for _, candidate := range order {
		path, err := lookPath(string(candidate))
		switch {
		case err != nil:
		case owner == "":
			return choice{tool: candidate, path: path, guessed: true}
		case owner == candidate:
			return choice{tool: owner, path: path}
		default:
			return choice{tool: owner, path: path,
				substitution: fmt.Sprintf("%s calls for %s, which is not on PATH, so %s is asked in its place", sign, owner, candidate)}
		}
	}
	return choice{tool: owner, err: errors.New("neither terraform nor tofu is on PATH; name the program with -terraform, or give a saved file with -outputs or -state")}
}

// owner returns the tool that the folder's files speak for, if any, and a phrase for what does.
func (t *Terraform) owner() (owner tool, sign string) {
	if owner := lockOwner(t.Dir); owner != "" {
		return owner, "the lock file"
	}
	names, _ := ConfigFiles(t.Dir)
	if i := slices.IndexFunc(names, isTofuFile); i >= 0 {
		return tofu, names[i]
	}
	if t.Getenv("TF_ENCRYPTION") != "" || outlineOf(t.Dir, tofu).encrypts {
		return tofu, "state encryption"
	}
	return "", ""
}

func isTofuFile(name string) bool { return filepath.Ext(strings.TrimSuffix(name, ".json")) == ".tofu" }

// lockOwner returns the tool that wrote the lock file in dir, or "". Either may
// use the other's registry, so the header counts first.
func lockOwner(dir string) tool {
	text, _ := textfile.ReadFile(filepath.Join(dir, ".terraform.lock.hcl"), textfile.MaxSource)
	has := func(part string) bool { return bytes.Contains(text, []byte(part)) }
	switch {
	case has(`"tofu init"`), has(`"registry.opentofu.org/`) && !has(`"registry.terraform.io/`):
		return tofu
	case has(`"terraform init"`):
		return terraform
	}
	return ""
}

func lookPath(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
