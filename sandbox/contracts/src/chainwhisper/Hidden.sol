// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "../coti/Mpc.sol";
import "./Protocol.sol";

/// Checks and arithmetic on encrypted amounts. Every decrypted bit is required to be true,
/// because that is what a gas estimate assumes.
library Hidden {
    /// An empty slot is not an encrypted zero, and neither stands in for the other.
    function requireEmpty(itUint256 calldata input) internal pure {
        require(input.signature.length == 0, InvalidTerms());
    }

    /// Opens an encrypted amount, which must not be zero.
    function positive(itUint256 calldata input) internal returns (gtUint256 amount) {
        amount = Mpc.validate(input);
        if (!isPositive(amount)) revertWith(0x914e7cb8);
    }

    function isPositive(gtUint256 amount) internal returns (bool) {
        return amount.gt(Mpc.setPublic(0)).decrypt();
    }

    function requireSecret(itUint256 calldata input, ctUint256 storage secret) internal {
        require(Mpc.validate(input).eq(Mpc.onBoard(secret)).decrypt(), AccessSecretRequired());
    }

    /// Returns what a payment buys at `give` for every `take`, rounded down.
    function output(gtUint256 payment, gtUint256 give, gtUint256 take) internal returns (gtUint256 out) {
        (gtBool overflow, gtUint256 product) = payment.checkedMul(give);
        require(overflow.not().and(product.ge(take)).decrypt(), InvalidFillAmount());
        return product.div(take);
    }

    /// Cuts a fill down to the stock. A cut fill is charged for the stock alone, rounded up.
    function clip(gtUint256 payment, gtUint256 give, gtUint256 take, gtUint256 stock)
        internal
        returns (gtUint256 charge, gtUint256 out)
    {
        out = output(payment, give, take);
        gtUint256 priceOfStock = stock.mul(take).add(give).sub(Mpc.setPublic(1)).div(give);
        return (out.gt(stock).mux(payment, priceOfStock), out.min(stock));
    }

    /// Raises an error of which only the selector is known.
    function revertWith(bytes4 selector) internal pure {
        assembly ("memory-safe") {
            mstore(0, selector)
            revert(0, 4)
        }
    }
}
