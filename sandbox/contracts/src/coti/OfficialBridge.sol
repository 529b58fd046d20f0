// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import {Bridge} from "./Bridge.sol";
import {PriceOracle} from "./PriceOracle.sol";

/// What COTI's own bridges share: a fee priced by the oracle, and quotes tied to its timestamps.
abstract contract OfficialBridge is Bridge {
    uint256 public constant FEE_DIVISOR = 1_000_000;
    uint256 public constant maxOracleAge = 2100;

    uint256 public depositFixedFee = 10 ether;
    uint256 public depositPercentageBps = 500;
    uint256 public depositMaxFee = 3000 ether;
    uint256 public withdrawFixedFee = 3 ether;
    uint256 public withdrawPercentageBps = 250;
    uint256 public withdrawMaxFee = 1500 ether;
    PriceOracle public priceOracle;
    uint256 public totalUserLiability;
    uint256 public accumulatedCotiFees;
    string internal oracleSymbol;
    uint256 private unit;

    event Deposit(address indexed user, uint256 grossAmount, uint256 netAmount);
    event Withdraw(address indexed user, uint256 grossAmount, uint256 netAmount);

    error AmountZero();
    error DepositBelowMinimum();
    error DepositExceedsMaximum();
    error WithdrawBelowMinimum();
    error WithdrawExceedsMaximum();
    error InvalidOraclePrice();
    error OracleTimestampMismatch(uint256 expected, uint256 actual);

    /// The reserve stands for earlier deposits, so that funded wallets can withdraw.
    constructor(address twin_, address feeRecipient_, address oracle, string memory symbol, uint256 unit_, uint256 reserve)
        Bridge(twin_, feeRecipient_, 100_000 * unit_)
    {
        priceOracle = PriceOracle(oracle);
        oracleSymbol = symbol;
        unit = unit_;
        totalUserLiability = reserve;
    }

    function setDepositFee(uint256 fixedFee, uint256 percentageBps, uint256 maxFee) external onlyOperator {
        (depositFixedFee, depositPercentageBps, depositMaxFee) = (fixedFee, percentageBps, maxFee);
    }

    function setWithdrawFee(uint256 fixedFee, uint256 percentageBps, uint256 maxFee) external onlyOperator {
        (withdrawFixedFee, withdrawPercentageBps, withdrawMaxFee) = (fixedFee, percentageBps, maxFee);
    }

    function _quote(bool depositing, uint256 amount) internal view returns (uint256 fee, uint256 cotiTime, uint256 tokenTime) {
        uint256 cotiRate;
        uint256 tokenRate;
        (cotiRate, cotiTime) = _rate("COTI");
        (tokenRate, tokenTime) = _rate(oracleSymbol);
        (uint256 floor, uint256 parts, uint256 cap) = depositing
            ? (depositFixedFee, depositPercentageBps, depositMaxFee)
            : (withdrawFixedFee, withdrawPercentageBps, withdrawMaxFee);
        uint256 usd = amount * tokenRate / unit;
        fee = (usd * parts / FEE_DIVISOR) * 1e18 / cotiRate;
        if (fee < floor) fee = floor;
        if (fee > cap) fee = cap;
    }

    /// Makes every public check of a conversion, and books its fee.
    function _charge(bool depositing, uint256 amount, uint256 quotedCotiTime, uint256 quotedTokenTime)
        internal
        returns (uint256)
    {
        require(!paused, "Pausable: paused");
        _admit(depositing);
        _checkLimits(depositing, amount);
        (uint256 fee, uint256 cotiTime, uint256 tokenTime) = _quote(depositing, amount);
        if (quotedCotiTime != cotiTime) revert OracleTimestampMismatch(quotedCotiTime, cotiTime);
        if (quotedTokenTime != tokenTime) revert OracleTimestampMismatch(quotedTokenTime, tokenTime);
        accumulatedCotiFees += fee;
        return fee;
    }

    function _checkLimits(bool depositing, uint256 amount) private view {
        if (amount == 0) revert AmountZero();
        if (depositing) {
            if (amount < minDepositAmount) revert DepositBelowMinimum();
            if (amount > maxDepositAmount) revert DepositExceedsMaximum();
        } else {
            if (amount < minWithdrawAmount) revert WithdrawBelowMinimum();
            if (amount > maxWithdrawAmount) revert WithdrawExceedsMaximum();
        }
    }

    /// The oracle model is either younger than maxOracleAge or reverts by itself.
    function _rate(string memory symbol) private view returns (uint256 rate, uint256 time) {
        (rate, time,) = priceOracle.getPriceWithMeta(symbol);
        if (rate == 0) revert InvalidOraclePrice();
    }
}
