package sensitive

import (
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/secret"
)

// Unknown stands in for a value that a step has yet to capture.
const Unknown = "(known later)"

// AfterApply stands in for a value that a Terraform plan does not know yet.
const AfterApply = "(known after apply)"

// Show returns a value as HCL text, with its sensitive parts masked. If it may
// hold a secret too short to mask, the strings in which one occurs are hidden whole.
func (t *Tracker) Show(v cty.Value, holdsShort bool) string {
	return t.ShowAs(v, holdsShort, Unknown)
}

// ShowAs is [Tracker.Show] with another text for unknown values.
func (t *Tracker) ShowAs(v cty.Value, holdsShort bool, unknown string) string {
	p := printer{tracker: t, holdsShort: holdsShort, unknown: unknown}
	p.value(v, false, "")
	return p.String()
}

// Reveal returns a value as HCL text, secrets included. Equal values give equal
// texts, whether they are held in lists or tuples, maps or objects.
func Reveal(v cty.Value) string {
	v, _ = v.UnmarkDeep()
	p := printer{unknown: Unknown}
	p.value(v, false, "")
	return p.String()
}

type printer struct {
	strings.Builder
	// tracker is nil if nothing is masked.
	tracker    *Tracker
	holdsShort bool
	unknown    string
}

func (p *printer) value(v cty.Value, marked bool, indent string) {
	marked = marked || v.IsMarked()
	v, _ = v.Unmark()
	switch ty := v.Type(); {
	case !v.IsKnown():
		p.WriteString(p.unknown)
	case v.IsNull():
		p.WriteString("null")
	case ty == cty.String:
		p.text(v.AsString(), marked, indent)
	case ty.IsListType() || ty.IsSetType() || ty.IsTupleType():
		p.list(v.AsValueSlice(), marked, indent)
	case marked:
		p.WriteString(secret.Placeholder)
	case ty == cty.Number:
		p.WriteString(v.AsBigFloat().Text('f', -1))
	case ty == cty.Bool:
		p.Write(hclwrite.TokensForValue(v).Bytes())
	case ty.IsMapType() || ty.IsObjectType():
		p.object(v, indent)
	default:
		p.WriteString(ty.FriendlyName())
	}
}

func (p *printer) text(text string, marked bool, indent string) {
	if p.tracker != nil {
		text = p.hide(text, marked)
	}
	switch {
	case p.tracker != nil && (text == secret.Placeholder || text == p.unknown):
		p.WriteString(text)
	case p.tracker != nil && indent == "" && suitsHeredoc(text):
		p.WriteString("<<EOT\n" + strings.NewReplacer("${", "$${", "%{", "%%{").Replace(text) + "EOT")
	default:
		p.Write(hclwrite.TokensForValue(cty.StringVal(text)).Bytes())
	}
}

func suitsHeredoc(text string) bool {
	return strings.HasSuffix(text, "\n") && strings.Count(text, "\n") > 1 && !strings.Contains(text, "EOT") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) })
}

// hide masks the secrets in text, or all of a marked text in which they cannot
// be told from the rest.
func (p *printer) hide(text string, marked bool) string {
	t := p.tracker
	if marked && !t.plain[text] {
		masked := t.known.Mask(text)
		if masked == text {
			return secret.Placeholder
		}
		visible := strings.ReplaceAll(masked, secret.Placeholder, "\x00")
		for short := range t.short {
			if p.holdsShort && strings.Contains(visible, short) {
				return secret.Placeholder
			}
		}
	}
	if marked || !t.holdsPublic(text) {
		text = t.known.Mask(text)
	}
	return t.secrets.Mask(text)
}

func (p *printer) list(elements []cty.Value, marked bool, indent string) {
	inner := indent + "  "
	p.WriteString("[")
	for _, element := range elements {
		p.WriteString("\n" + inner)
		p.value(element, marked, inner)
		p.WriteString(",")
	}
	p.close("]", len(elements), indent)
}

func (p *printer) object(v cty.Value, indent string) {
	inner := indent + "  "
	p.WriteString("{")
	for key, element := range v.Elements() {
		p.WriteString("\n" + inner)
		if name := key.AsString(); hclsyntax.ValidIdentifier(name) && (p.tracker == nil || p.hide(name, false) == name) {
			p.WriteString(name)
		} else {
			p.text(name, false, inner)
		}
		p.WriteString(" = ")
		p.value(element, false, inner)
	}
	p.close("}", v.LengthInt(), indent)
}

func (p *printer) close(bracket string, length int, indent string) {
	if length > 0 {
		p.WriteString("\n" + indent)
	}
	p.WriteString(bracket)
}
