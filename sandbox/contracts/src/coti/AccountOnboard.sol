// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import {Mpc} from "./Mpc.sol";

/// Hands the sender its AES key as two shares, each under the RSA key that it signed.
contract AccountOnboard {
    event AccountOnboarded(address indexed _from, bytes userKey1, bytes userKey2);

    function onboardAccount(bytes calldata publicKey, bytes calldata signedEK) external {
        bytes memory shares = Mpc.PRECOMPILE.GetUserKey(bytes.concat(signedEK, publicKey));
        bytes memory first = new bytes(shares.length / 2);
        bytes memory second = new bytes(first.length);
        for (uint256 i = 0; i < first.length; i++) {
            first[i] = shares[i];
            second[i] = shares[first.length + i];
        }
        emit AccountOnboarded(msg.sender, first, second);
    }
}
