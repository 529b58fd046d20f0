package order

// Access says who may fill an order.
type Access string

// Anyone, whoever holds the link's secret, or one fixed recipient.
const (
	Public   Access = "public"
	Unlisted Access = "unlisted"
	Direct   Access = "direct"
)

// Type is derived from an order's terms; it is never an argument.
type Type string

// Types lists every type. The last two can be read and named in a policy, but not created.
var Types = []Type{
	"one-off.standard-public", "one-off.unlisted", "one-off.direct",
	"one-off.private-liquidity.public", "one-off.private-liquidity.unlisted", "one-off.private-liquidity.direct",
	"recurring.public", "recurring.private-liquidity.public",
	"recurring.direct", "recurring.private-liquidity.direct",
}

// TypeOf returns the type of such an order, or "" for an unlisted recurring one.
func TypeOf(recurring bool, access Access, hidden bool) Type {
	name := "one-off."
	if recurring {
		name = "recurring."
	}
	switch {
	case recurring && access == Unlisted:
		return ""
	case hidden:
		name += "private-liquidity."
	case !recurring && access == Public:
		name += "standard-"
	}
	return Type(name + string(access))
}
