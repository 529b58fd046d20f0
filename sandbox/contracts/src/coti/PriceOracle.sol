// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import {Operated} from "./Operated.sol";

/// USD rates that renew themselves every half hour, as if a relayer had posted them again.
contract PriceOracle is Operated {
    struct ReferenceData {
        uint256 rate;
        uint256 lastUpdatedBase;
        uint256 lastUpdatedQuote;
    }

    struct Posting {
        uint256 rate;
        uint64 time;
    }

    uint256 public constant maxStaleness = 1 hours;
    uint256 private constant RENEWAL = 30 minutes;

    mapping(string => Posting) private postings;
    bool private down;
    /// When not zero, the last time that any rate was renewed.
    uint256 private stalledAt;

    error StaleOracleData(uint256 lastUpdated, uint256 threshold);

    function setRate(string calldata symbol, uint256 rate) external onlyOperator {
        postings[symbol] = Posting(rate, uint64(block.timestamp));
    }

    function setCondition(bool down_, bool stale) external onlyOperator {
        down = down_;
        stalledAt = stale ? block.timestamp - 2 * maxStaleness : 0;
    }

    function getPrice(string calldata symbol) external view returns (uint256 rate) {
        return getPriceData(symbol).rate;
    }

    function getPriceWithMeta(string calldata symbol) external view returns (uint256, uint256, uint256) {
        ReferenceData memory data = getPriceData(symbol);
        return (data.rate, data.lastUpdatedBase, block.timestamp);
    }

    function getPriceData(string calldata symbol) public view returns (ReferenceData memory) {
        Posting memory posting = postings[symbol];
        require(posting.time != 0 && !down, "REF_DATA_NOT_AVAILABLE");
        if (stalledAt != 0) revert StaleOracleData(stalledAt, block.timestamp - maxStaleness);
        uint256 renewed = block.timestamp - (block.timestamp - posting.time) % RENEWAL;
        return ReferenceData(posting.rate, renewed, block.timestamp);
    }
}
