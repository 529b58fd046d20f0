// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import {OfficialBridge} from "./OfficialBridge.sol";

/// COTI to p.COTI and back. The fee comes out of the amount.
contract NativeBridge is OfficialBridge {
    error InsufficientEthBalance();

    constructor(address twin_, address feeRecipient_, address oracle)
        payable
        OfficialBridge(twin_, feeRecipient_, oracle, "COTI", 1 ether, msg.value)
    {}

    receive() external payable {
        (, uint256 time,) = _quote(true, msg.value);
        deposit(time, time);
    }

    function privateCoti() external view returns (address) {
        return address(twin);
    }

    function getBridgeBalance() external view returns (uint256) {
        return address(this).balance;
    }

    function estimateDepositFee(uint256 amount) external view returns (uint256, uint256, uint256) {
        (uint256 fee, uint256 time,) = _quote(true, amount);
        return (fee, time, block.timestamp);
    }

    function estimateWithdrawFee(uint256 amount) external view returns (uint256, uint256, uint256) {
        (uint256 fee, uint256 time,) = _quote(false, amount);
        return (fee, time, block.timestamp);
    }

    function deposit(uint256 cotiTime, uint256 tokenTime) public payable {
        uint256 net = msg.value - _charge(true, msg.value, cotiTime, tokenTime);
        if (net == 0) revert AmountZero();
        totalUserLiability += net;
        twin.mint(msg.sender, net);
        emit Deposit(msg.sender, msg.value, net);
    }

    function withdraw(uint256 amount, uint256 cotiTime, uint256 tokenTime) external {
        uint256 net = amount - _charge(false, amount, cotiTime, tokenTime);
        if (net == 0) revert AmountZero();
        if (address(this).balance < net) revert InsufficientEthBalance();
        totalUserLiability -= amount;
        _burnFromSender(amount);
        _pay(msg.sender, net);
        emit Withdraw(msg.sender, amount, net);
    }
}
