// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

/// A model whose settings belong to the account that deployed it.
abstract contract Operated {
    address internal operator = msg.sender;

    modifier onlyOperator() {
        require(msg.sender == operator, "not the operator");
        _;
    }
}
