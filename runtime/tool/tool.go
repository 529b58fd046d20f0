// Package tool is the MCP layer of the planner, the shim and the signer.
//
// A Def describes one tool by two Go types. Both schemas come from those types, and so does
// the one strict argument decoder. Handle binds a definition to its code, Relay to a program
// that has the code, and a Server offers the resulting tools on stdio.
//
// Argument fields take these tags beside json:
//
//	desc      what the field means; compulsory
//	required  "true" refuses a call without it
//	enum      the allowed strings, separated by commas
//	default   the value of an absent field
//	min, max  bounds of an integer, or of the length of a string or list
//
// A field may be a string, boolean, integer, struct, slice, map or pointer, a common.Address,
// a *manifest.Asset, a json.RawMessage (any object), an encoding.TextUnmarshaler or an Argument.
package tool

import (
	"context"
	"encoding/json"
	"log"
	"reflect"
	"runtime/debug"
	"time"

	"chainwhisper/runtime/fault"
)

// MaxWait is the longest that a handler may wait on purpose, so that it can still say "pending".
const MaxWait = 40 * time.Second

// A handler's context ends at callLimit, and one that ignores it is abandoned after callGrace.
const (
	callLimit = 43 * time.Second
	callGrace = time.Second
)

// Hints are the four MCP annotations. All four are always sent.
type Hints struct {
	ReadOnly, Destructive, Idempotent, OpenWorld bool
}

// Def describes a tool whose arguments are the struct A and whose result is R.
type Def[A, R any] struct {
	Name        string
	Description string
	Hints       Hints
	Shape       Shape
}

// Tool is a definition bound to the code that answers it.
type Tool struct {
	Name        string
	Description string
	Hints       Hints
	Shape       Shape

	arguments, result reflect.Type
	run               func(context.Context, json.RawMessage) (Result, error)
}

// Handle binds the definition to its code. An error becomes a refusal: see Shape.Refuse.
func (d Def[A, R]) Handle(handler func(context.Context, A) (R, error)) Tool {
	return d.bind(func(ctx context.Context, arguments json.RawMessage) (Result, error) {
		var args A
		if err := Decode(arguments, &args); err != nil {
			return Result{}, err
		}
		value, err := handler(ctx, args)
		if err != nil {
			return Result{}, err
		}
		return d.Shape.succeed(ctx, value)
	})
}

// Relay carries a call to the program that handles it, and returns that program's result.
type Relay func(ctx context.Context, name string, arguments json.RawMessage) (Result, error)

// Relay binds the definition to another program. Bad arguments are refused without troubling it.
func (d Def[A, R]) Relay(relay Relay) Tool {
	return d.bind(func(ctx context.Context, arguments json.RawMessage) (Result, error) {
		if err := Decode(arguments, new(A)); err != nil {
			return Result{}, err
		}
		return relay(ctx, d.Name, arguments)
	})
}

func (d Def[A, R]) bind(run func(context.Context, json.RawMessage) (Result, error)) Tool {
	return Tool{
		Name: d.Name, Description: d.Description, Hints: d.Hints, Shape: d.Shape,
		arguments: reflect.TypeFor[A](), result: reflect.TypeFor[R](), run: run,
	}
}

// Call answers within 45 seconds, whatever the handler does.
func (t Tool) Call(ctx context.Context, arguments json.RawMessage) Result {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	answer := make(chan Result, 1)
	go func() { answer <- t.attempt(ctx, arguments) }()
	select {
	case result := <-answer:
		return result
	case <-ctx.Done():
	}
	select {
	case result := <-answer:
		return result
	case <-time.After(callGrace):
		return t.Shape.Refuse(ctx, fault.New(fault.Internal, "the call did not finish in time").
			Then("Check the state of anything it may have started before you repeat it."))
	}
}

func (t Tool) attempt(ctx context.Context, arguments json.RawMessage) (result Result) {
	defer func() {
		if recovered := recover(); recovered != nil {
			// The panic's value could quote a secret, so only its type is logged.
			log.Printf("%s panicked with a %T\n%s", t.Name, recovered, debug.Stack())
			result = t.Shape.Refuse(ctx, errFailed())
		}
	}()
	result, err := t.run(ctx, arguments)
	if err != nil {
		return t.Shape.Refuse(ctx, err)
	}
	return result
}

type (
	simulatedKey struct{}
	clientKey    struct{}
)

// WithSimulated says whether the calls made with the context run on a simulated network.
// If so, their results are labelled.
func WithSimulated(ctx context.Context, simulated bool) context.Context {
	return context.WithValue(ctx, simulatedKey{}, simulated)
}

// ClientName returns the name that the MCP client gave itself, or "". It is untrusted text.
func ClientName(ctx context.Context) string {
	name, _ := ctx.Value(clientKey{}).(string)
	return name
}
