package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (d *decoder) readFile(c *Config) error {
	text, err := os.ReadFile(d.file)
	if err != nil {
		return &Error{Problem: err.Error()}
	}
	for documents, first := yaml.NewDecoder(bytes.NewReader(text)), true; ; {
		var document yaml.Node
		err := documents.Decode(&document)
		if err == nil {
			err = checkAliases(&document)
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return d.syntaxError(text, err)
		case document.Content[0].Tag == "!!null":
		case !first:
			return d.wrong(&document, "", "a second document starts here: remove the --- and join the two")
		default:
			if first, err = false, d.decodeInto(document.Content[0], c, ""); err != nil {
				return err
			}
		}
	}
}

// checkAliases has the library refuse those that hold themselves or multiply without bound. A
// *yaml.TypeError is left to the decoder, which names the key.
func checkAliases(document *yaml.Node) error {
	err := document.Decode(new(any))
	if _, later := errors.AsType[*yaml.TypeError](err); later {
		return nil
	}
	return err
}

// slips are hard to see in an editor, and the library's message does not name them.
var slips = []struct {
	pattern *regexp.Regexp
	name    string
}{
	{regexp.MustCompile(`(?m)^ *\t+ *[^\s#]`), "is indented with a tab: use spaces"},
	{regexp.MustCompile(`(?m)(^ *|:|^ *-)\x{a0}`), "has a no-break space: use a plain one"},
	{regexp.MustCompile("(?m)^\\x{feff}?```"), "is a Markdown fence: remove it"},
}

func (d *decoder) syntaxError(text []byte, err error) error {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(problem, "unknown anchor") { // the library quotes the value, which may be a secret
		problem = "a value starts with * and names no anchor: put it in quotes"
	}
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(text); at != nil {
			problem += fmt.Sprintf("; line %d %s", 1+bytes.Count(text[:at[0]], []byte("\n")), slip.name)
		}
	}
	return &Error{Origin: d.file, Problem: problem}
}

type entry struct{ name, value *yaml.Node }

// entries returns a section's own keys, and those that << brings in and it lacks.
func (d *decoder) entries(node *yaml.Node, section string) (entries []entry, err error) {
	has := func(e entry) bool {
		return slices.ContainsFunc(entries, func(other entry) bool { return other.name.Value == e.name.Value })
	}
	var sources []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		switch e := (entry{pair[0], pair[1]}); {
		case has(e):
			return nil, d.wrong(e.name, strings.TrimPrefix(section+"."+e.name.Value, "."), "is given twice")
		case e.name.Tag == "!!merge" && e.value.Kind == yaml.SequenceNode:
			sources = append(sources, e.value.Content...)
		case e.name.Tag == "!!merge":
			sources = append(sources, e.value)
		}
		entries = append(entries, entry{pair[0], pair[1]})
	}
	for _, source := range sources { // checkAliases has seen that each is a section
		if source.Kind == yaml.AliasNode {
			source = source.Alias
		}
		merged, err := d.entries(source, section)
		if err != nil {
			return nil, err
		}
		entries = append(entries, slices.DeleteFunc(merged, has)...)
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.name.Tag == "!!merge" }), nil
}
