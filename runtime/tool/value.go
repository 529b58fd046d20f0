package tool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/secret/leak"
)

// Limits on one call's arguments, JSON sent as text included.
const (
	maxArgumentBytes = 64 << 10
	maxDepth         = 32
	maxContainers    = 2048
	maxNumberLength  = 80
	maxShownLength   = 40
)

// Value is one argument as the agent sent it.
type Value struct {
	// Path names the argument in errors, as in changes.buyPrice or assets[2].
	Path string

	// data is nil, a bool, a string, a json.Number, a list or an object.
	data       any
	depth      int
	containers *int
}

type (
	list   []Value
	object []member
)

type member struct {
	name  string
	value Value
}

// IsNull reports whether the agent sent null.
func (v Value) IsNull() bool { return v.data == nil }

// IsObject reports whether the value is an object, or an object written as JSON text.
func (v Value) IsObject() bool {
	text, isText := v.data.(string)
	_, isObject := v.data.(object)
	return isObject || isText && strings.HasPrefix(strings.TrimSpace(text), "{")
}

// Invalid returns an invalid_input fault about this value. The format continues its path,
// as in "must be positive".
func (v Value) Invalid(format string, args ...any) *fault.Error {
	if v.Path == "" {
		return fault.Invalid("arguments", "the arguments %s", fmt.Sprintf(format, args...))
	}
	return fault.Invalid(v.Path, "%s %s", v.Path, fmt.Sprintf(format, args...))
}

func (v Value) child(name string) Value {
	path := shown(name)
	if v.Path != "" {
		path = v.Path + "." + path
	}
	return Value{Path: path, depth: v.depth + 1, containers: v.containers}
}

// shown returns a name that an agent chose if it is plainly a name, and else a placeholder.
func shown(name string) string {
	digits := 0
	for _, r := range name {
		switch {
		case '0' <= r && r <= '9':
			digits++
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', strings.ContainsRune("_-.$", r):
		default:
			return "(name withheld)"
		}
	}
	if name == "" || len(name) > maxShownLength || digits > 6 || leak.InText(name) {
		return "(name withheld)"
	}
	return name
}

// parse reads JSON text as the value at this place.
func (v Value) parse(text []byte) (Value, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	v, err := v.read(decoder)
	if err != nil {
		return v, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return v, v.Invalid("must be valid JSON")
	}
	return v, nil
}

// unwrapped returns the object or list that some clients send as JSON text, or else v itself.
func (v Value) unwrapped() (Value, error) {
	text, _ := v.data.(string)
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		return v.parse([]byte(text))
	}
	return v, nil
}

func (v Value) read(decoder *json.Decoder) (Value, error) {
	token, err := decoder.Token()
	if err != nil {
		return v, v.Invalid("must be valid JSON")
	}
	v.data = token
	switch token := token.(type) {
	case json.Delim:
		return v.readContainer(decoder, token)
	case json.Number:
		if len(token) > maxNumberLength {
			return v, v.Invalid("has too many digits")
		}
	case string:
		if link.HasSecret(token) {
			return v, link.Refusal(cmp.Or(v.Path, "arguments"))
		}
	}
	return v, nil
}

func (v Value) readContainer(decoder *json.Decoder, opening json.Delim) (Value, error) {
	*v.containers++
	if v.depth >= maxDepth {
		return v, Value{}.Invalid("are nested more than %d deep", maxDepth)
	}
	if *v.containers > maxContainers {
		return v, Value{}.Invalid("hold more than %d objects and lists", maxContainers)
	}
	var err error
	if opening == '[' {
		v.data, err = v.readList(decoder)
	} else {
		v.data, err = v.readObject(decoder)
	}
	if err != nil {
		return v, err
	}
	if _, err := decoder.Token(); err != nil {
		return v, v.Invalid("must be valid JSON")
	}
	return v, nil
}

func (v Value) readList(decoder *json.Decoder) (list, error) {
	items := list{}
	for decoder.More() {
		item := Value{Path: fmt.Sprintf("%s[%d]", v.Path, len(items)), depth: v.depth + 1, containers: v.containers}
		item, err := item.read(decoder)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (v Value) readObject(decoder *json.Decoder) (object, error) {
	members := object{}
	seen := map[string]bool{}
	for decoder.More() {
		token, err := decoder.Token()
		name, isName := token.(string)
		if err != nil || !isName {
			return nil, v.Invalid("must be valid JSON")
		}
		value := v.child(name)
		if seen[name] || link.HasSecret(name) {
			return nil, value.Invalid("is repeated or is not a usable name")
		}
		seen[name] = true
		if value, err = value.read(decoder); err != nil {
			return nil, err
		}
		if value.isCredential(name) {
			return nil, value.Invalid("is not accepted: no tool takes keys, secrets or raw contract calls").
				Then("Leave it out. Keys and secrets are entered only by the owner, in the ChainWhisper app.")
		}
		members = append(members, member{name, value})
	}
	return members, nil
}

// rawCallNames are those by which an agent might try to dictate a transaction.
var rawCallNames = []string{"abi", "calldata", "spender", "selector", "rawtransaction"}

// isCredential spares switches such as shareLocalAccessSecret, which cannot hold one.
func (v Value) isCredential(name string) bool {
	_, isSwitch := v.boolean()
	return slices.Contains(rawCallNames, leak.Squash(name)) || leak.IsCredentialName(name) && !isSwitch && !v.IsNull()
}

func (v Value) boolean() (value, ok bool) {
	switch data := v.data.(type) {
	case bool:
		return data, true
	case string:
		value = strings.EqualFold(data, "true")
		return value, value || strings.EqualFold(data, "false")
	}
	return false, false
}

// plain returns the value as encoding/json would write it again.
func (v Value) plain() any {
	switch data := v.data.(type) {
	case list:
		items := make([]any, len(data))
		for i, item := range data {
			items[i] = item.plain()
		}
		return items
	case object:
		fields := make(map[string]any, len(data))
		for _, m := range data {
			fields[m.name] = m.value.plain()
		}
		return fields
	}
	return v.data
}

// suggestion returns "; did you mean X?" for the known name nearest to a wrong one, or "".
func suggestion(wrong string, known []string) string {
	wrong = leak.Squash(wrong)
	if wrong == "" || len(wrong) > 2*maxShownLength {
		return ""
	}
	best, least := "", min(3, len(wrong)/2+1)
	for _, name := range known {
		candidate := leak.Squash(name)
		distance := editDistance(wrong, candidate)
		if min(len(wrong), len(candidate)) >= 4 && (strings.Contains(candidate, wrong) || strings.Contains(wrong, candidate)) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
