// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import {IPrivateToken} from "./IPrivateToken.sol";
import {Operated} from "./Operated.sol";

/// The switches and limits that every Privacy Portal bridge has.
abstract contract Bridge is Operated {
    bool public paused;
    bool public isDepositEnabled = true;
    mapping(address => bool) public blacklisted;
    uint256 public minDepositAmount;
    uint256 public maxDepositAmount;
    uint256 public minWithdrawAmount;
    uint256 public maxWithdrawAmount;
    address public feeRecipient;
    IPrivateToken internal twin;

    error AddressBlacklisted(address account);
    error DepositDisabled();
    error EthTransferFailed();

    constructor(address twin_, address feeRecipient_, uint256 maximum) {
        twin = IPrivateToken(twin_);
        feeRecipient = feeRecipient_;
        maxDepositAmount = maximum;
        maxWithdrawAmount = maximum;
    }

    function setPaused(bool value) external onlyOperator {
        paused = value;
    }

    function setIsDepositEnabled(bool value) external onlyOperator {
        isDepositEnabled = value;
    }

    function setBlacklisted(address account, bool value) external onlyOperator {
        blacklisted[account] = value;
    }

    function setLimits(uint256 minDeposit, uint256 maxDeposit, uint256 minWithdraw, uint256 maxWithdraw)
        external
        onlyOperator
    {
        (minDepositAmount, maxDepositAmount) = (minDeposit, maxDeposit);
        (minWithdrawAmount, maxWithdrawAmount) = (minWithdraw, maxWithdraw);
    }

    function _admit(bool depositing) internal view {
        if (blacklisted[msg.sender]) revert AddressBlacklisted(msg.sender);
        if (depositing && !isDepositEnabled) revert DepositDisabled();
    }

    function _burnFromSender(uint256 amount) internal {
        twin.transferFrom(msg.sender, address(this), amount);
        twin.burn(amount);
    }

    function _pay(address to, uint256 amount) internal {
        if (amount == 0) return;
        (bool paid,) = to.call{value: amount}("");
        if (!paid) revert EthTransferFailed();
    }
}
