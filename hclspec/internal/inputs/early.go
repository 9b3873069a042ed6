package inputs

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/secret"
)

// maxSetting is a size of environment variable that every system takes.
const maxSetting = 16 << 10

// earlyVariables are those of -var and -var-file that a program may need before
// it can read state: for a backend, a module's source or encryption.
type earlyVariables struct {
	// environ holds them where it can, since any version of any program takes that.
	environ []string
	// file holds those that environ cannot express, or in which a .tfvars file
	// would outrank it.
	file map[string]ctyjson.SimpleJSONValue
	// values masks them all.
	values *secret.Set
}

func (t *Terraform) earlyVariables(program choice) earlyVariables {
	early := earlyVariables{file: map[string]ctyjson.SimpleJSONValue{}, values: &secret.Set{}}
	if len(t.Vars) == 0 {
		return early
	}
	reader := t.reader(program)
	declared := outlineOf(t.Path("."), reader).variables
	fromFiles, _ := t.fileVariables() // the program reports a mistake in them
	outranking := lastOfEach(fromFiles)
	for name, a := range lastOfEach(t.Vars) {
		variable, isDeclared := declared[name]
		if !isDeclared || reader == terraform && !variable.constant {
			continue
		}
		value, diags := a.Value(variable.typ)
		if diags.HasErrors() {
			continue // it may be meant for an output of the same name
		}
		for text := range funcs.Leaves(value) {
			early.values.Add(text)
		}
		text, fits := settingText(value, variable.typ)
		if _, outranked := outranking[name]; fits && !outranked {
			early.environ = append(early.environ, "TF_VAR_"+name+"="+text)
		} else {
			early.file[name] = ctyjson.SimpleJSONValue{Value: value}
		}
	}
	return early
}

// settingText returns the text of a TF_VAR_ setting that gives a value, if there is one.
func settingText(value cty.Value, declared cty.Type) (text string, fits bool) {
	switch {
	case value.IsNull(), declared == cty.NilType && value.Type() != cty.String:
		return "", false
	case declared == cty.NilType || declared.IsPrimitiveType():
		converted, err := convert.Convert(value, cty.String)
		if err != nil {
			return "", false
		}
		text = converted.AsString()
	default:
		text = string(hclwrite.TokensForValue(value).Bytes())
		// Not all that is written can be read, as with a first key named "for".
		if read, _ := (Assignment{text: text}).Value(declared); !read.RawEquals(value) {
			return "", false
		}
	}
	return text, len(text) <= maxSetting && !strings.Contains(text, "\x00")
}

// writeFile puts e.file where only this user can read it. The caller removes it.
func (e earlyVariables) writeFile() (path string, err error) {
	file, err := os.CreateTemp("", "tfprov-*.tfvars.json")
	if err != nil {
		return "", fmt.Errorf("cannot pass on the variables: %w", err)
	}
	if err := errors.Join(json.NewEncoder(file).Encode(e.file), file.Close()); err != nil {
		return "", fmt.Errorf("cannot pass on the variables: %w", errors.Join(err, os.Remove(file.Name())))
	}
	return file.Name(), nil
}
