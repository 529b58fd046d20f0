package tool

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// Argument is a field type that states its own schema and reads itself, through a pointer.
// It can accept more forms than its schema shows.
type Argument interface {
	ArgumentSchema() Schema
	// ReadArgument never sees null, which means absent. See Nullable.
	ReadArgument(Value) error
}

// Decode reads a JSON object into the struct that target points to, by the package's rules.
// Its errors are invalid_input faults that name the field.
func Decode(arguments json.RawMessage, target any) error {
	root := Value{containers: new(int), data: object{}}
	if len(arguments) > maxArgumentBytes {
		return root.Invalid("are larger than %d KiB", maxArgumentBytes>>10)
	}
	if text := bytes.TrimSpace(arguments); len(text) > 0 && string(text) != "null" {
		var err error
		if root, err = root.parse(text); err != nil {
			return err
		}
	}
	return root.Into(target)
}

// Into decodes the value into what target points to.
func (v Value) Into(target any) error {
	return v.assign(reflect.ValueOf(target).Elem())
}

func (v Value) assign(target reflect.Value) (err error) {
	if v.IsNull() {
		return v.Invalid("must not be null")
	}
	switch target := target.Addr().Interface().(type) {
	case Argument:
		return target.ReadArgument(v)
	case **manifest.Asset:
		*target, err = v.asset()
		return err
	case *common.Address:
		text, _ := v.data.(string)
		*target, err = manifest.ParseAddress(v.Path, text)
		return err
	case *json.RawMessage:
		if v.data, err = v.members(); err == nil {
			*target, err = json.Marshal(v.plain())
		}
		return err
	case encoding.TextUnmarshaler:
		return v.assignText(target)
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return v.assign(target.Elem())
	case reflect.String:
		text, err := v.text()
		target.SetString(text)
		return err
	case reflect.Bool:
		value, ok := v.boolean()
		if !ok {
			return v.Invalid("must be true or false")
		}
		target.SetBool(value)
		return nil
	case reflect.Struct:
		return v.assignStruct(target)
	case reflect.Slice:
		return v.assignList(target)
	case reflect.Map:
		return v.assignMap(target)
	}
	return v.assignInteger(target)
}

func (v Value) assignText(target encoding.TextUnmarshaler) error {
	text, err := v.text()
	if err != nil {
		return err
	}
	err = target.UnmarshalText([]byte(text))
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal.At(v.Path)
	}
	if err != nil {
		return v.Invalid("is not in the form that its description gives")
	}
	return nil
}

func (v Value) text() (string, error) {
	switch data := v.data.(type) {
	case string:
		return data, nil
	case json.Number:
		if spelled, ok := spell(data); ok {
			return "", v.Invalid("must be a string, since a JSON number can lose digits: write %q", spelled)
		}
	}
	return "", v.Invalid("must be a string")
}

// spell writes a JSON number without an exponent, if that is short.
func spell(number json.Number) (string, bool) {
	_, exponent, _ := strings.Cut(strings.ToLower(string(number)), "e")
	if len(exponent) > 3 {
		return "", false
	}
	value, ok := new(big.Rat).SetString(string(number))
	if !ok {
		return "", false
	}
	places, _ := value.FloatPrec()
	text := value.FloatString(places)
	return text, len(text) <= maxShownLength
}

// integer reads a whole number, or one in a string.
func (v Value) integer() (*big.Int, error) {
	text, _ := v.data.(string)
	number, isNumber := v.data.(json.Number)
	if isNumber {
		text, _ = spell(number)
	}
	if len(text) > maxNumberLength {
		return nil, v.Invalid("has too many digits")
	}
	value, ok := new(big.Int).SetString(strings.TrimSpace(text), 10)
	if !ok {
		return nil, v.Invalid("must be a whole number")
	}
	// A client that holds numbers as doubles may have rounded a larger one before we saw it.
	if isNumber && value.BitLen() > 53 {
		return nil, v.Invalid("is too large to be exact as a JSON number: send its digits as a string")
	}
	return value, nil
}

func (v Value) assignInteger(target reflect.Value) error {
	value, err := v.integer()
	switch {
	case err != nil:
		return err
	case target.CanInt() && value.IsInt64() && !target.OverflowInt(value.Int64()):
		target.SetInt(value.Int64())
	case target.CanUint() && value.IsUint64() && !target.OverflowUint(value.Uint64()):
		target.SetUint(value.Uint64())
	case target.CanUint() && value.Sign() < 0:
		return v.Invalid("must not be negative")
	default:
		return v.Invalid("is out of range")
	}
	return nil
}

func (v Value) members() (object, error) {
	v, err := v.unwrapped()
	if err != nil {
		return nil, err
	}
	members, ok := v.data.(object)
	if !ok {
		return nil, v.Invalid("must be an object")
	}
	return members, nil
}

func (v Value) assignList(target reflect.Value) error {
	v, err := v.unwrapped()
	if err != nil {
		return err
	}
	items, ok := v.data.(list)
	if !ok {
		return v.Invalid("must be a list")
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := item.assign(target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (v Value) assignMap(target reflect.Value) error {
	members, err := v.members()
	if err != nil {
		return err
	}
	target.Set(reflect.MakeMap(target.Type()))
	for _, m := range members {
		if m.value.IsNull() {
			continue
		}
		item := reflect.New(target.Type().Elem()).Elem()
		if err := m.value.assign(item); err != nil {
			return err
		}
		target.SetMapIndex(reflect.ValueOf(m.name).Convert(target.Type().Key()), item)
	}
	return nil
}

func (v Value) assignStruct(target reflect.Value) error {
	members, err := v.members()
	if err != nil {
		return err
	}
	fields := fieldsOf(target.Type())
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	given := map[string]Value{}
	for _, m := range members {
		if !slices.Contains(names, m.name) {
			return m.value.unknown(m.name, names)
		}
		given[m.name] = m.value
	}
	for _, f := range fields {
		value, present := given[f.name]
		if !present {
			value = v.child(f.name)
		}
		if err := value.assignField(f, target.FieldByIndex(f.Index), present); err != nil {
			return err
		}
	}
	return nil
}

func (v Value) unknown(name string, known []string) error {
	if len(known) == 0 {
		return v.Invalid("is not a known field").Then("Call this tool with no arguments.")
	}
	return v.Invalid("is not a known field%s", suggestion(name, known)).
		Then("Use only these fields there: " + strings.Join(known, ", ") + ".")
}

func (v Value) assignField(f field, target reflect.Value, present bool) error {
	if v.IsNull() {
		nullable, canBeNull := target.Addr().Interface().(interface{ setNull() })
		fallback, hasDefault := f.Tag.Lookup("default")
		switch {
		case present && canBeNull:
			nullable.setNull()
			return nil
		case f.required():
			return v.Invalid("is required").Then("Add " + v.Path + ". " + f.Tag.Get("desc"))
		case !hasDefault:
			return nil
		}
		v.data = fallback
	}
	if err := v.checkEnum(f.enum()); err != nil {
		return err
	}
	if err := v.assign(target); err != nil {
		return err
	}
	return v.checkBounds(f, reflect.Indirect(target))
}

// checkEnum checks a string, or each string of a list.
func (v Value) checkEnum(allowed []string) error {
	if allowed == nil {
		return nil
	}
	v, err := v.unwrapped()
	if err != nil {
		return err
	}
	items, isList := v.data.(list)
	if !isList {
		items = list{v}
	}
	for _, item := range items {
		if text, _ := item.data.(string); !slices.Contains(allowed, text) {
			return item.Invalid("must be one of %s%s", strings.Join(allowed, ", "), suggestion(text, allowed))
		}
	}
	return nil
}

func (v Value) checkBounds(f field, value reflect.Value) error {
	var size int64
	var unit string
	switch {
	case value.CanInt():
		size = value.Int()
	case value.CanUint():
		size = int64(min(value.Uint(), 1<<62))
	case value.Kind() == reflect.String:
		size, unit = int64(len([]rune(value.String()))), " characters long"
	case value.Kind() == reflect.Slice:
		size, unit = int64(value.Len()), " items long"
	default:
		return nil
	}
	if least := f.bound("min"); least != nil && size < *least {
		return v.Invalid("must be at least %d%s", *least, unit)
	}
	if most := f.bound("max"); most != nil && size > *most {
		return v.Invalid("must be at most %d%s", *most, unit)
	}
	return nil
}

// field is one JSON field of a struct.
type field struct {
	reflect.StructField
	name string
}

// fieldsOf lists a struct's JSON fields, those of embedded structs included.
func fieldsOf(t reflect.Type) []field {
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" && name != "-" && f.IsExported() && !insideNamed(t, f.Index) {
			fields = append(fields, field{f, name})
		}
	}
	return fields
}

// insideNamed reports whether a promoted field belongs to an embedded struct with a JSON name of its own.
func insideNamed(t reflect.Type, index []int) bool {
	for depth := 1; depth < len(index); depth++ {
		if t.FieldByIndex(index[:depth]).Tag.Get("json") != "" {
			return true
		}
	}
	return false
}

func (f field) required() bool { return f.Tag.Get("required") == "true" }

func (f field) enum() []string {
	if values := f.Tag.Get("enum"); values != "" {
		return strings.Split(values, ",")
	}
	return nil
}

func (f field) bound(tag string) *int64 {
	value, err := strconv.ParseInt(f.Tag.Get(tag), 10, 64)
	if err != nil {
		return nil
	}
	return &value
}

func hasOption(f reflect.StructField, option string) bool {
	return slices.Contains(strings.Split(f.Tag.Get("json"), ",")[1:], option)
}
