// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import {Bridge} from "./Bridge.sol";
import {IERC20} from "./IERC20.sol";

/// ChainWhisper's bridge, from its ABI alone. Where that is silent the model is unkind:
/// it emits no event and keeps an excess fee.
contract WispBridge is Bridge {
    IERC20 public token;
    uint256 public nativeCotiFee = 1 ether;

    error AmountAboveMaximum(uint256 maximum);
    error AmountBelowMinimum(uint256 minimum);
    error EnforcedPause();
    error InsufficientFee(uint256 requiredFee, uint256 providedFee);
    error InsufficientReserve(uint256 requested, uint256 available);
    error InvalidAmount();

    constructor(address token_, address twin_, address feeRecipient_) Bridge(twin_, feeRecipient_, type(uint256).max) {
        token = IERC20(token_);
    }

    function setNativeCotiFee(uint256 fee) external onlyOperator {
        nativeCotiFee = fee;
    }

    function privateToken() external view returns (address) {
        return address(twin);
    }

    function publicReserve() public view returns (uint256) {
        return token.balanceOf(address(this));
    }

    function estimateDepositFee(uint256) external view returns (uint256, uint256, uint256, uint256) {
        return (nativeCotiFee, 0, 0, block.timestamp);
    }

    function estimateWithdrawFee(uint256) external view returns (uint256, uint256, uint256, uint256) {
        return (nativeCotiFee, 0, 0, block.timestamp);
    }

    function deposit(uint256 amount, uint256, uint256) external payable {
        deposit(amount);
    }

    function withdraw(uint256 amount, uint256, uint256) external payable {
        withdraw(amount);
    }

    function deposit(uint256 amount) public payable {
        _charge(true, amount, minDepositAmount, maxDepositAmount);
        token.transferFrom(msg.sender, address(this), amount);
        twin.mint(msg.sender, amount);
    }

    function withdraw(uint256 amount) public payable {
        _charge(false, amount, minWithdrawAmount, maxWithdrawAmount);
        if (amount > publicReserve()) revert InsufficientReserve(amount, publicReserve());
        _burnFromSender(amount);
        token.transfer(msg.sender, amount);
    }

    function _charge(bool depositing, uint256 amount, uint256 minimum, uint256 maximum) private {
        if (paused) revert EnforcedPause();
        _admit(depositing);
        if (amount == 0) revert InvalidAmount();
        if (amount < minimum) revert AmountBelowMinimum(minimum);
        if (amount > maximum) revert AmountAboveMaximum(maximum);
        if (msg.value < nativeCotiFee) revert InsufficientFee(nativeCotiFee, msg.value);
        _pay(feeRecipient, msg.value);
    }
}
