package action

import (
	"fmt"
	"testing"
)

// Tools and policies show these lists in this order.
func TestWhoMayAskForEachKind(t *testing.T) {
	const planned = "create_trade create_recurring fill counter edit order_update privacy_bridge"
	if got := fmt.Sprint(Plannable, Listable); got != "["+planned+"] ["+planned+" send_order_message]" {
		t.Error(got)
	}
	if unknown := Kind("transfer"); unknown.Has(^Trait(0)) || (Intent{Kind: unknown}).checkShape() == nil {
		t.Error("an unknown kind has a trait or a shape")
	}
}

func TestEveryKindHasARecipeATargetAndItsPlaceInTheGate(t *testing.T) {
	for kind, d := range kinds {
		if d.recipe == nil || d.target == nil && !d.onOrder || d.withParent && !d.onOrder {
			t.Errorf("%s is incomplete", kind)
		}
		if _, listed := callable[kind]; listed == d.clears {
			t.Errorf("the gate and the descriptor of %s disagree", kind)
		}
	}
}
