package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/secret/leak"
)

// Shape is the wrapping of a tool's results.
type Shape int

const (
	// Planner gives {ok:true, data} and refuses with {ok:false, error}.
	Planner Shape = iota
	// Signer gives the bare object, or null for a nil pointer, and refuses with {allowed:false, denial}.
	Signer
	// SignerValue gives {allowed:true, value} and refuses as Signer does.
	SignerValue
)

const (
	simulatedLabel   = "SIMULATED"
	controlPanelTool = "chainwhisper_open_control_panel"
)

// Result is a finished answer: wrapped, guarded and labelled. It travels from app to shim as JSON.
type Result struct {
	// Body is a compact JSON object, or null.
	Body      json.RawMessage `json:"body"`
	IsError   bool            `json:"isError,omitempty"`
	Simulated bool            `json:"simulated,omitempty"`
}

type plannerBody struct {
	OK    bool          `json:"ok"`
	Data  any           `json:"data,omitempty"`
	Error *plannerError `json:"error,omitempty"`
}

type plannerError struct {
	Code    fault.Code    `json:"code"`
	Message string        `json:"message"`
	Details []fieldDetail `json:"details,omitempty"`
	Next    string        `json:"next"`
}

type fieldDetail struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

type signerBody struct {
	Allowed bool          `json:"allowed"`
	Value   any           `json:"value,omitempty"`
	Denial  *signerDenial `json:"denial,omitempty"`
}

type signerDenial struct {
	Code     fault.Code `json:"code"`
	Message  string     `json:"message"`
	Field    string     `json:"field,omitempty"`
	PolicyID string     `json:"policyId,omitempty"`
	fault.Limit
	NextAction nextAction `json:"nextAction"`
}

type nextAction struct {
	Tool      *string  `json:"tool"`
	Arguments struct{} `json:"arguments"`
	Reason    string   `json:"reason"`
}

func errFailed() *fault.Error {
	return fault.New(fault.Internal, "chainwhisper-tool-failed: the result could not be given").
		Then("Check the state of anything the call may have started; if this persists, tell the owner.")
}

func (s Shape) succeed(ctx context.Context, value any) (Result, error) {
	switch s {
	case Planner:
		value = plannerBody{OK: true, Data: value}
	case SignerValue:
		value = signerBody{Allowed: true, Value: value}
	}
	return render(ctx, value)
}

// Refuse words an error for an agent. Only a *fault.Error or a *fault.Denial keeps its text.
func (s Shape) Refuse(ctx context.Context, err error) Result {
	result, renderErr := render(ctx, s.refusal(err))
	if renderErr != nil {
		// The refusal's own text failed the guard. Its code is ours, so that much can be told.
		result, _ = render(ctx, s.refusal(fault.New(fault.From(err).Code, "redacted-error")))
	}
	result.IsError = true
	return result
}

func (s Shape) refusal(err error) any {
	cause := fault.From(err)
	next := cmp.Or(cause.Next, "Do not repeat the call unchanged until the cause has been dealt with.")
	if cause.Code == fault.InvalidInput {
		next = cmp.Or(cause.Next, "Correct the argument and call again.")
	}
	if s == Planner {
		refusal := &plannerError{Code: cause.Code, Message: cause.Message, Next: next}
		if cause.Field != "" {
			refusal.Details = []fieldDetail{{cause.Field, cause.Message}}
		}
		return plannerBody{Error: refusal}
	}
	var extra fault.Denial
	if denial, ok := errors.AsType[*fault.Denial](err); ok {
		extra = *denial
	}
	action := nextAction{Reason: next}
	switch code := cause.Code; {
	case extra.Tool != "":
		action.Tool = &extra.Tool
	case code == fault.ConfigurationRequired, code == fault.ControlPanelRequired,
		code == fault.PrivacySetupRequired, code == fault.PrivateTokenSetupRequired:
		action.Tool = new(controlPanelTool)
	}
	return signerBody{Denial: &signerDenial{
		Code: cause.Code, Message: cause.Message, Field: cause.Field,
		PolicyID: extra.PolicyID, Limit: extra.Limit, NextAction: action,
	}}
}

func render(ctx context.Context, value any) (Result, error) {
	fillLists(reflect.ValueOf(&value).Elem())
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return Result{}, errFailed()
	}
	result := Result{Body: bytes.TrimSpace(text.Bytes()), Simulated: ctx.Value(simulatedKey{}) == true}
	var fields map[string]any
	if json.Unmarshal(result.Body, &fields) != nil || leaks(fields) {
		return Result{}, errFailed()
	}
	if result.Simulated && fields != nil {
		result.Body = label(result.Body, fields)
	}
	return result, nil
}

// label appends the simulated mark to a JSON object that has the given fields.
func label(object []byte, fields map[string]any) []byte {
	name := "network"
	if _, taken := fields[name]; taken {
		name = "simulated"
	}
	if _, taken := fields[name]; taken {
		return object
	}
	object = object[:len(object)-1]
	if len(fields) > 0 {
		object = append(object, ',')
	}
	return append(object, `"`+name+`":"`+simulatedLabel+`"}`...)
}

// structured returns the body as structured content, which must be an object even for null.
func (r Result) structured() json.RawMessage {
	switch {
	case string(r.Body) != "null":
		return r.Body
	case r.Simulated:
		return label([]byte("{}"), nil)
	}
	return json.RawMessage("{}")
}

// fillLists makes nil slices empty, so that a list is never written as null.
// It copies whatever it descends into, since a handler may share its result.
func fillLists(v reflect.Value) {
	if marshalsItself(v.Type()) {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			written := value.CanSet() || field.Anonymous && value.Kind() == reflect.Struct
			if written && field.Tag.Get("json") != "-" && !hasOption(field, "omitzero") {
				fillLists(value)
			}
		}
	case reflect.Slice:
		list := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(list, v)
		for i := range list.Len() {
			fillLists(list.Index(i))
		}
		v.Set(list)
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return
		}
		inner := reflect.New(v.Elem().Type())
		inner.Elem().Set(v.Elem())
		fillLists(inner.Elem())
		if v.Kind() == reflect.Interface {
			inner = inner.Elem()
		}
		v.Set(inner)
	}
}

// leaks is the output guard: the last check on a decoded result before an agent sees it.
// A result that fails it is withheld whole, so a handler that passes on what others wrote
// should test each piece with leak.InText and withhold only that.
func leaks(value any) bool {
	switch value := value.(type) {
	case string:
		return leak.InText(value)
	case []any:
		return slices.ContainsFunc(value, leaks)
	case map[string]any:
		for name, field := range value {
			if leak.IsCredentialName(name) && holdsData(field) || leak.InText(name) || leaks(field) {
				return true
			}
		}
	}
	return false
}

func holdsData(value any) bool {
	switch value := value.(type) {
	case nil, bool:
		return false
	case string:
		return value != ""
	case []any:
		return len(value) > 0
	case map[string]any:
		return len(value) > 0
	}
	return true
}
