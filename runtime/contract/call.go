package contract

import (
	"bytes"
	"errors"
	"reflect"
)

// Call is calldata, read back by the ABI's own names.
type Call struct {
	// Method is go-ethereum's name, which tells overloads apart.
	Method string
	args   map[string]any
}

// DecodeCall accepts only the canonical encoding, so that the contract reads what we read.
func (i *Interface) DecodeCall(data []byte) (Call, error) {
	method, err := i.ABI().MethodById(data)
	if err != nil {
		return Call{}, err
	}
	values, err := method.Inputs.Unpack(data[4:])
	if err != nil {
		return Call{}, err
	}
	if again, err := method.Inputs.Pack(values...); err != nil || !bytes.Equal(again, data[4:]) {
		return Call{}, errors.New("the calldata is not canonical")
	}
	call := Call{method.Name, map[string]any{}}
	for n, input := range method.Inputs {
		call.args[input.Name] = values[n]
	}
	return call, nil
}

// Argument returns a call's argument as T, if it has one of that name and shape.
func Argument[T any](call Call, name string) (T, bool) {
	var value T
	given, ok := call.args[name]
	ok = ok && assign(reflect.ValueOf(&value).Elem(), reflect.ValueOf(given))
	return value, ok
}

// assign copies go-ethereum's anonymous structs into named ones, field by field.
func assign(to, from reflect.Value) bool {
	if to.Kind() != from.Kind() {
		return false
	}
	if to.Kind() != reflect.Struct {
		if from.CanConvert(to.Type()) {
			to.Set(from.Convert(to.Type()))
		}
		return from.CanConvert(to.Type())
	}
	matches := to.NumField() == from.NumField()
	for i := 0; matches && i < to.NumField(); i++ {
		matches = assign(to.Field(i), from.Field(i))
	}
	return matches
}
