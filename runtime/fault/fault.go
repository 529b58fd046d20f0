// Package fault defines the errors that may be shown to an agent or the owner.
//
// Only a *Error is written in our own words. Any other error may quote a node,
// a feed or a library, so From replaces its text.
package fault

import (
	"errors"
	"fmt"
)

// Code names a kind of refusal. Planner codes are lower case, signer codes upper case.
type Code string

// Error is a refusal with its code, the argument at fault and the next step.
type Error struct {
	Code    Code   `json:"code"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	Next    string `json:"next,omitempty"`

	cause error
}

// New returns an error with the given code. Its message must hold no outside text.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns an invalid_input error about one argument.
func Invalid(field, format string, args ...any) *Error {
	return New(InvalidInput, format, args...).At(field)
}

// At returns a copy that names the argument at fault.
func (e *Error) At(field string) *Error {
	c := *e
	c.Field = field
	return &c
}

// Then returns a copy that says what to do next.
func (e *Error) Then(next string) *Error {
	c := *e
	c.Next = next
	return &c
}

// Because returns a copy that keeps cause for errors.Is and errors.As, out of the text.
func (e *Error) Because(cause error) *Error {
	c := *e
	c.cause = cause
	return &c
}

// Recoded returns a copy under another code.
func (e *Error) Recoded(code Code) *Error {
	c := *e
	c.Code = code
	return &c
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// Limit names a policy's limit that was hit, with the amounts as the agent should read them.
type Limit struct {
	Name  string `json:"limit,omitempty"`
	Asked string `json:"asked,omitempty"`
	Left  string `json:"left,omitempty"`
}

// Denial adds the signer's details to an Error.
type Denial struct {
	Fault    *Error
	PolicyID string
	Limit    Limit
	// Tool is the one to call next, if there is one.
	Tool string
}

func (d *Denial) Error() string { return d.Fault.Error() }
func (d *Denial) Unwrap() error { return d.Fault }

// From returns the *Error in err's chain, or an internal_error that hides err's text.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return New(Internal, "an unexpected error occurred").
		Then("Try again; if it persists, ask the owner to run `chainwhisper doctor`.").Because(err)
}

// Is reports whether err is an *Error with the given code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}
