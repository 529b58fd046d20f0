// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import {IERC20} from "./IERC20.sol";
import {OfficialBridge} from "./OfficialBridge.sol";

/// A public token to its private twin and back. The fee is paid in COTI, and any excess returned.
contract TokenBridge is OfficialBridge {
    IERC20 public token;

    error InsufficientBridgeLiquidity();
    error InsufficientCotiFee();

    constructor(address token_, address twin_, address feeRecipient_, address oracle, string memory symbol)
        OfficialBridge(
            twin_, feeRecipient_, oracle, symbol, 10 ** IERC20(token_).decimals(), IERC20(token_).balanceOf(address(this))
        )
    {
        token = IERC20(token_);
    }

    function privateToken() external view returns (address) {
        return address(twin);
    }

    function tokenSymbol() external view returns (string memory) {
        return oracleSymbol;
    }

    function estimateDepositFee(uint256 amount) external view returns (uint256, uint256, uint256, uint256) {
        (uint256 fee, uint256 cotiTime, uint256 tokenTime) = _quote(true, amount);
        return (fee, cotiTime, tokenTime, block.timestamp);
    }

    function estimateWithdrawFee(uint256 amount) external view returns (uint256, uint256, uint256, uint256) {
        (uint256 fee, uint256 cotiTime, uint256 tokenTime) = _quote(false, amount);
        return (fee, cotiTime, tokenTime, block.timestamp);
    }

    function deposit(uint256 amount, uint256 cotiTime, uint256 tokenTime) external payable {
        uint256 excess = _excessOver(_charge(true, amount, cotiTime, tokenTime));
        token.transferFrom(msg.sender, address(this), amount);
        totalUserLiability += amount;
        twin.mint(msg.sender, amount);
        emit Deposit(msg.sender, amount, amount);
        _pay(msg.sender, excess);
    }

    function withdraw(uint256 amount, uint256 cotiTime, uint256 tokenTime) external payable {
        uint256 excess = _excessOver(_charge(false, amount, cotiTime, tokenTime));
        if (token.balanceOf(address(this)) < amount) revert InsufficientBridgeLiquidity();
        totalUserLiability -= amount;
        _burnFromSender(amount);
        token.transfer(msg.sender, amount);
        emit Withdraw(msg.sender, amount, amount);
        _pay(msg.sender, excess);
    }

    function _excessOver(uint256 fee) private view returns (uint256) {
        if (msg.value < fee) revert InsufficientCotiFee();
        return msg.value - fee;
    }
}
