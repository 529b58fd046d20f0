// Package check has the assertions that the tests of every package share. It imports nothing of ours.
package check

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// Must returns the value, and panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// JSON is a document whose values are named by paths such as result.paid.0.amount. The step #
// gives a list's length. A string reads as it is, and any other value as its JSON.
//
// A path that leads nowhere ends the test, so that a renamed or mistyped field cannot pass for an empty one.
type JSON struct {
	Text string
	t    testing.TB
}

// Read returns the document in text.
func Read(t testing.TB, text string) JSON { return JSON{text, t} }

// at returns nil if only the path's last step is missing.
func (j JSON) at(path string) json.RawMessage {
	j.t.Helper()
	value := json.RawMessage(j.Text)
	for _, step := range strings.Split(path, ".") {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		index, notIndex := strconv.ParseUint(step, 10, 31)
		isList := json.Unmarshal(value, &list) == nil && list != nil
		switch {
		case isList && step == "#":
			value = json.RawMessage(strconv.Itoa(len(list)))
		case isList && notIndex == nil && int(index) < len(list):
			value = list[index]
		case isList && notIndex == nil:
			value = nil
		case step != "#" && json.Unmarshal(value, &object) == nil && object != nil:
			value = object[step]
		default:
			j.t.Fatalf("%s has nothing that could hold %q, in %s", path, step, j.Text)
		}
	}
	return value
}

// Find returns a value that may rightly be missing or null. Its parent must be there.
func (j JSON) Find(path string) (text string, found bool) {
	j.t.Helper()
	value := j.at(path)
	if value == nil || string(value) == "null" {
		return "", false
	}
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return text, true
}

// Get returns a value, which must be there and not null.
func (j JSON) Get(path string) string {
	j.t.Helper()
	text, found := j.Find(path)
	if !found {
		j.t.Fatalf("%s is missing or null, in %s", path, j.Text)
	}
	return text
}

// Want requires that each path, followed by its value, holds that value as fmt prints it.
func (j JSON) Want(pathsAndValues ...any) JSON {
	j.t.Helper()
	// The body of a loop over an iterator is no helper, and would be named as the place of a failure.
	for i := 0; i < len(pathsAndValues); i += 2 {
		path := pathsAndValues[i].(string)
		if got, want := j.Get(path), fmt.Sprint(pathsAndValues[i+1]); got != want {
			j.t.Fatalf("%s is %q, want %q, in %s", path, got, want, j.Text)
		}
	}
	return j
}

// Has requires that each path holds a value other than null or "".
func (j JSON) Has(paths ...string) JSON {
	j.t.Helper()
	for _, path := range paths {
		if j.Get(path) == "" {
			j.t.Fatalf("%s is empty, in %s", path, j.Text)
		}
	}
	return j
}

// Lacks requires that each path is left out of its parent, which must be there.
func (j JSON) Lacks(paths ...string) JSON {
	j.t.Helper()
	for _, path := range paths {
		if value := j.at(path); value != nil {
			j.t.Fatalf("%s is %s, want it left out, in %s", path, value, j.Text)
		}
	}
	return j
}

// Null requires that each path is there and holds null.
func (j JSON) Null(paths ...string) JSON {
	j.t.Helper()
	for _, path := range paths {
		if value := j.at(path); string(value) != "null" {
			j.t.Fatalf("%s is %q, want null, in %s", path, value, j.Text)
		}
	}
	return j
}
