package tool

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
)

// Schema is the part of JSON Schema that every MCP client accepts for input: one type, no unions.
type Schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Default     any               `json:"default,omitempty"`
	Minimum     *int64            `json:"minimum,omitempty"`
	Maximum     *int64            `json:"maximum,omitempty"`
	MinLength   *int64            `json:"minLength,omitempty"`
	MaxLength   *int64            `json:"maxLength,omitempty"`
	MinItems    *int64            `json:"minItems,omitempty"`
	MaxItems    *int64            `json:"maxItems,omitempty"`
	Items       *Schema           `json:"items,omitempty"`
	Properties  map[string]Schema `json:"properties,omitzero"`
	Required    []string          `json:"required,omitempty"`
	// AdditionalProperties is false for a struct, and a Schema for a map.
	AdditionalProperties any `json:"additionalProperties,omitempty"`
}

// InputSchema describes the arguments. It panics if a field lacks a description.
func (t Tool) InputSchema() Schema { return inputSchema(t.arguments) }

func inputSchema(t reflect.Type) Schema {
	switch zero := reflect.New(t).Interface().(type) {
	case Argument:
		return zero.ArgumentSchema()
	case *json.RawMessage:
		return Schema{Type: "object"}
	case encoding.TextUnmarshaler:
		return Schema{Type: "string"}
	}
	if t.Kind() == reflect.Pointer {
		return inputSchema(t.Elem())
	}
	schema := Schema{Type: jsonType(t)}
	switch t.Kind() {
	case reflect.Slice:
		schema.Items = new(inputSchema(t.Elem()))
	case reflect.Map:
		schema.AdditionalProperties = inputSchema(t.Elem())
	case reflect.Struct:
		schema.Properties, schema.AdditionalProperties = map[string]Schema{}, false
		for _, f := range fieldsOf(t) {
			schema.Properties[f.name] = f.schema()
			if f.required() {
				schema.Required = append(schema.Required, f.name)
			}
		}
	}
	if schema.Type == "" || schema.Type == "number" {
		panic(fmt.Sprintf("tool: %s cannot be an argument", t))
	}
	return schema
}

func (f field) schema() Schema {
	schema := inputSchema(f.Type)
	if description := f.Tag.Get("desc"); description != "" {
		schema.Description = description
	}
	if schema.Description == "" {
		panic(fmt.Sprintf("tool: argument %s has no desc tag", f.name))
	}
	if fallback, ok := f.Tag.Lookup("default"); ok {
		schema.Default = fallback
		if schema.Type != "string" {
			schema.Default = json.RawMessage(fallback)
		}
	}
	choice := &schema
	switch schema.Type {
	case "integer":
		schema.Minimum, schema.Maximum = f.bound("min"), f.bound("max")
	case "string":
		schema.MinLength, schema.MaxLength = f.bound("min"), f.bound("max")
	case "array":
		schema.MinItems, schema.MaxItems = f.bound("min"), f.bound("max")
		choice = schema.Items
	}
	if values := f.enum(); values != nil {
		choice.Enum = values
	}
	return schema
}

// outline is an output schema. It names a result's fields and stops there, to keep tools/list
// short, and it requires none, because a client validates refusals against it too.
type outline struct {
	// Type is a name, a name and "null", or nil for anything.
	Type        any                `json:"type,omitempty"`
	Description string             `json:"description,omitempty"`
	Items       *outline           `json:"items,omitempty"`
	Properties  map[string]outline `json:"properties,omitempty"`
}

// OutputSchema describes every result of the tool, refusals included.
func (t Tool) OutputSchema() (json.RawMessage, error) {
	value := outlineOf(t.result)
	value.Properties = outlineFields(t.result)
	fields := map[string]outline{}
	switch t.Shape {
	case Planner:
		fields["ok"], fields["data"], fields["error"] = outline{Type: "boolean"}, value, outline{Type: "object"}
	case SignerValue:
		fields["allowed"], fields["value"], fields["denial"] = outline{Type: "boolean"}, value, outline{Type: "object"}
	case Signer:
		fields = value.Properties
		for name, own := range map[string]outline{"allowed": {Type: "boolean"}, "denial": {Type: "object"}} {
			if _, shared := fields[name]; shared {
				own = outline{}
			}
			fields[name] = own
		}
		// The simulated label is a string, and takes either name.
		for _, name := range []string{"network", "simulated"} {
			if own, shared := fields[name]; shared {
				fields[name] = outline{Description: own.Description}
			}
		}
	}
	return json.Marshal(outline{Type: "object", Properties: fields})
}

func outlineFields(t reflect.Type) map[string]outline {
	t = pointee(t)
	fields := map[string]outline{}
	if t.Kind() != reflect.Struct || marshalsItself(t) {
		return fields
	}
	for _, f := range fieldsOf(t) {
		var one outline
		if !hasOption(f.StructField, "string") {
			one = outlineOf(f.Type)
		}
		one.Description = f.Tag.Get("desc")
		fields[f.name] = one
	}
	return fields
}

func outlineOf(t reflect.Type) outline {
	nullable := t.Kind() == reflect.Pointer || t.Kind() == reflect.Map
	t = pointee(t)
	name := jsonType(t)
	switch reflect.New(t).Interface().(type) {
	case json.Marshaler:
		name = ""
	case encoding.TextMarshaler:
		name = "string"
	}
	var result outline
	if name == "array" {
		result.Items = &outline{}
	}
	switch {
	case name == "":
	case nullable:
		result.Type = []string{name, "null"}
	default:
		result.Type = name
	}
	return result
}

func marshalsItself(t reflect.Type) bool {
	t = reflect.PointerTo(pointee(t))
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func jsonType(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String, t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "string"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case zero.CanInt(), zero.CanUint():
		return "integer"
	case zero.CanFloat():
		return "number"
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return "array"
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		return "object"
	}
	return ""
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}
