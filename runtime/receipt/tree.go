package receipt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A tree is decoded JSON: an object, []any, string, json.Number, bool or nil. Receipts are hashed
// as trees, so that spacing, key order and escapes do not matter and every field does.
type object = map[string]any

const (
	maxDepth = 24
	// exactDigits is the longest integer that every JSON tool keeps exactly.
	exactDigits = 15
)

// longInteger is how a receipt writes a longer one: as a string that ends in n.
var longInteger = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?[1-9][0-9]{15,99}n$`) })

// flaw is what is wrong with a file, in words that quote nothing from it.
type flaw string

func (f flaw) Error() string { return string(f) }

func newDecoder(data []byte) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder
}

// readTree reads one value. It refuses a repeated field, which readers would disagree about.
func readTree(decoder *json.Decoder, depth int) (any, error) {
	if depth > maxDepth {
		return nil, flaw(fmt.Sprintf("it is nested more than %d deep", maxDepth))
	}
	token, err := decoder.Token()
	if number, ok := token.(json.Number); ok {
		if len(number) > 100 {
			return nil, flaw("a number has over 100 digits")
		}
		// Clients that hold every number as a float write 7 back as 7.0.
		return json.Number(strings.TrimSuffix(number.String(), ".0")), nil
	}
	switch token {
	case json.Delim('{'):
		fields := object{}
		return fields, readFields(decoder, func(name string) (err error) {
			fields[name], err = readTree(decoder, depth+1)
			return err
		})
	case json.Delim('['):
		items := []any{}
		err := readItems(decoder, func() error {
			item, err := readTree(decoder, depth+1)
			items = append(items, item)
			return err
		})
		return items, err
	}
	return token, err
}

// readFields reads the rest of an object, calling value to consume each field's value.
func readFields(decoder *json.Decoder, value func(name string) error) error {
	seen := map[string]bool{}
	return readItems(decoder, func() error {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		if seen[name] {
			return flaw("an object names the same field twice")
		}
		seen[name] = true
		return value(name)
	})
}

// readItems calls item until an array or object closes.
func readItems(decoder *json.Decoder, item func() error) error {
	for decoder.More() {
		if err := item(); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

func toTree(value any) (any, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return readTree(newDecoder(data), 0)
}

// fromTree is the reverse of toTree. A field that target does not have is an error.
func fromTree(tree, target any) error {
	decoder := newDecoder(canonical(tree))
	decoder.DisallowUnknownFields()
	return decoder.Decode(target)
}

// embed writes a recipe's input so that its integers survive tools that read numbers as floats.
func embed(value any) (json.RawMessage, error) {
	tree, err := toTree(value)
	return canonical(mapLeaves(tree, quoteLong)), err
}

// extract is the reverse of embed.
func extract(embedded json.RawMessage, target any) error {
	tree, err := readTree(newDecoder(embedded), 0)
	if err != nil {
		return err
	}
	return fromTree(mapLeaves(tree, unquoteLong), target)
}

func quoteLong(leaf any) any {
	if number, ok := leaf.(json.Number); ok && len(strings.TrimPrefix(number.String(), "-")) > exactDigits {
		return number.String() + "n"
	}
	return leaf
}

func unquoteLong(leaf any) any {
	if text, ok := leaf.(string); ok && longInteger().MatchString(text) {
		return json.Number(strings.TrimSuffix(text, "n"))
	}
	return leaf
}

// mapLeaves returns a copy of a tree with each leaf passed through change.
func mapLeaves(tree any, change func(any) any) any {
	switch tree := tree.(type) {
	case object:
		changed := make(object, len(tree))
		for name, field := range tree {
			changed[name] = mapLeaves(field, change)
		}
		return changed
	case []any:
		changed := make([]any, len(tree))
		for i, item := range tree {
			changed[i] = mapLeaves(item, change)
		}
		return changed
	}
	return change(tree)
}

// prune returns a copy of an object without the fields at these dotted paths, which pass through lists.
func prune(fields object, paths ...string) object {
	pruned := mapLeaves(fields, func(leaf any) any { return leaf }).(object)
	for _, path := range paths {
		remove(pruned, path)
	}
	return pruned
}

func remove(tree any, path string) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			remove(item, path)
		}
	case object:
		if name, rest, deeper := strings.Cut(path, "."); deeper {
			remove(tree[name], rest)
		} else {
			delete(tree, name)
		}
	}
}

// canonical is the one encoding that is hashed: JSON with sorted keys and no spaces.
func canonical(tree any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(tree) // A tree holds nothing that cannot be encoded.
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// difference returns the path of the first place where two trees differ, or "".
func difference(path string, a, b any) string {
	switch a := a.(type) {
	case object:
		if b, ok := b.(object); ok {
			for _, name := range fieldNames(a, b) {
				if found := difference(join(path, name), a[name], b[name]); found != "" {
					return found
				}
			}
			return ""
		}
	case []any:
		if b, ok := b.([]any); ok && len(a) == len(b) {
			for i := range a {
				if found := difference(index(path, i), a[i], b[i]); found != "" {
					return found
				}
			}
			return ""
		}
	default:
		if a == b {
			return ""
		}
	}
	return path
}

// fieldNames returns the names in either object, sorted.
func fieldNames(a, b object) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

// join extends a path. A name comes from the file, so only a short plain word is repeated.
func join(path, name string) string {
	odd := func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }
	if name == "" || len(name) > 28 || strings.ContainsFunc(name, odd) {
		name = "?"
	}
	return strings.TrimPrefix(path+"."+name, ".")
}

func index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }
