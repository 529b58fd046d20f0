// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "../coti/IERC20.sol";
import "../coti/IPrivateToken.sol";
import "../coti/Mpc.sol";
import "./Protocol.sol";

/// Moves assets for an escrow. Native COTI has already arrived as the call's value.
library Custody {
    /// Takes a public amount from the caller.
    function pull(Asset memory asset, address to, uint256 amount) internal {
        if (amount == 0) return;
        if (asset.assetType == PRIVATE_TOKEN) {
            pullHidden(asset.token, to, Mpc.setPublic(amount));
        } else if (asset.assetType != NATIVE) {
            _call(asset.token, 0, abi.encodeCall(IERC20.transferFrom, (msg.sender, to, amount)));
        } else if (to != address(this)) {
            pushNative(to, amount);
        }
    }

    /// Pays a public amount out of the escrow.
    function push(Asset memory asset, address to, uint256 amount) internal {
        if (amount == 0) return;
        if (asset.assetType == PRIVATE_TOKEN) {
            pushHidden(asset.token, to, Mpc.setPublic(amount));
        } else if (asset.assetType != NATIVE) {
            _call(asset.token, 0, abi.encodeCall(IERC20.transfer, (to, amount)));
        } else {
            pushNative(to, amount);
        }
    }

    function pullHidden(address token, address to, gtUint256 amount) internal {
        _call(token, 0, abi.encodeCall(IPrivateToken.transferFromGT, (msg.sender, to, amount)));
    }

    function pushHidden(address token, address to, gtUint256 amount) internal {
        _call(token, 0, abi.encodeCall(IPrivateToken.transferGT, (to, amount)));
    }

    function pushNative(address to, uint256 amount) internal {
        _call(to, amount, "");
    }

    /// Returns the part of a call's value that carries this amount.
    function native(Asset memory asset, uint256 amount) internal pure returns (uint256) {
        return asset.assetType == NATIVE ? amount : 0;
    }

    function _call(address target, uint256 value, bytes memory data) private {
        (bool done, bytes memory result) = target.call{value: value}(data);
        require(done && (result.length == 0 || bytes32(result) != 0), TransferFailed());
    }
}
